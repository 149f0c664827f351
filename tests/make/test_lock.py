import base64
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from offline import PICKY, wheelhouse, write_wheel

from scalelab_env.lockfile import read_lock


@pytest.fixture
def house(tmp_path_factory):
    return wheelhouse(tmp_path_factory.getbasetemp())


@pytest.fixture
def requirements(house, tmp_path):
    return house.workspace(tmp_path / "workspace") / "requirements"


@pytest.fixture
def lock(make, requirements, house):
    return partial(make, "lock", cwd=requirements.parent, env=house.variables)


@pytest.fixture
def private_index(tmp_path):
    """The URL, with credentials, of an index on loopback that refuses anyone else."""
    write_wheel(tmp_path / "index" / "inhouse", "inhouse", "1.0")

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if (
                self.headers["Authorization"]
                != f"Basic {base64.b64encode(b'ada:hunter2').decode()}"
            ):
                return self.send_error(401)
            return super().do_GET()

    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Handler, directory=tmp_path / "index")
    ) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://ada:hunter2@127.0.0.1:{server.server_port}"
        server.shutdown()


def locks(requirements):
    return {path.name: path.read_bytes() for path in requirements.glob("*.txt")}


def test_comments_and_spelling_are_not_changes(lock, requirements):
    before = locks(requirements)
    (requirements / "runtime.in").write_bytes(b"\xef\xbb\xbf# why\r\n\r\n  Alpha  # because\r\n")
    locked = lock()
    assert (locked.stdout, locked.stderr) == ("The locks match their inputs.\n", "")
    assert locks(requirements) == before


def test_a_new_input_moves_nothing_else_and_upgrade_moves_one_package(lock, requirements):
    (requirements / "dev.in").write_text("stray<2\nalpha\n")
    assert lock().stdout.splitlines() == [
        "dev.txt: alpha 1.0 added",
        "dev.txt: core 1.0 added",
        "dev.txt: stray 1.0 added",
    ]
    (requirements / "dev.in").write_text("stray\nalpha\n")
    assert lock("UPGRADE=Core").stdout.splitlines() == [
        "runtime.txt: core 1.0 -> 2.0",
        "dev.txt: core 1.0 -> 2.0",
    ]


def test_upgrading_an_unknown_package_gets_the_near_match(lock):
    assert "No lock pins alpah. Did you mean alpha?" in lock("UPGRADE=alpah").stderr


@pytest.mark.parametrize(
    ("runtime", "dev", "expected"),
    [
        (
            "front",
            "# tests\ngamma",
            [
                "beta 1.0 needs core<2",
                "gamma 1.0 needs core>=2",
                "runtime.in:1: front",
                "dev.in:2: gamma",
            ],
        ),
        (
            "beta\ncore>=2",
            "",
            ["beta 1.0 needs core<2", "Change requirements/runtime.in:2: core>=2"],
        ),
        (
            "alpha\nstray==7",
            "",
            ["nothing satisfies stray==7", "1.0, 2.0", "runtime.in:2: stray==7"],
        ),
        ("alpha\nhopeless", "", ["core>=9", "runtime.in:2: hopeless"]),
        (
            "\n".join([*PICKY, "beta", "gamma"]),
            "",
            [
                "beta 1.0 needs core<2",
                "gamma 1.0 needs core>=2",
                "runtime.in:7: beta",
                "runtime.in:8: gamma",
            ],
        ),
        ("torch>=2.14", "", ["torch>=2.14", "runtime.in:1: torch>=2.14", "torch.in:1"]),
    ],
)
def test_a_conflict_is_short_and_leaves_the_locks_whole(lock, requirements, runtime, dev, expected):
    before = locks(requirements)
    (requirements / "runtime.in").write_text(runtime)
    (requirements / "dev.in").write_text(dev)
    refused = lock()
    said = refused.stdout + refused.stderr
    assert refused.returncode != 0
    assert len(said.splitlines()) <= 10
    assert "Traceback" not in said
    assert [phrase for phrase in expected if phrase not in said] == [], said
    assert locks(requirements) == before


def test_torch_comes_from_the_index_only_on_request(lock, requirements):
    (requirements / "runtime.in").write_text("trainer\n")
    (requirements / "cuda.in").write_text("# torch: from-index\n-r runtime.in\n")
    assert lock().returncode == 0
    runtime, cuda = read_lock(requirements / "runtime.txt"), read_lock(requirements / "cuda.txt")
    assert (sorted(runtime.versions()), bool(runtime.torch)) == (["core", "trainer"], True)
    assert (sorted(cuda.versions()), bool(cuda.torch)) == (
        ["gpu-runtime", "torch", "trainer"],
        False,
    )
    assert lock().stdout == "The locks match their inputs.\n"


def test_a_private_index_serves_the_build_and_reaches_no_lock(lock, requirements, private_index):
    (requirements / "private.in").write_text(f"--extra-index-url {private_index}\ninhouse\n")
    done = lock("env", "VENV=private")
    assert done.returncode == 0, done.stderr
    assert list(requirements.parent.glob(".venvs/private/lib/*/site-packages/inhouse.py"))
    text = (requirements / "private.txt").read_text()
    assert "inhouse==1.0" in text
    assert "/" not in text
    assert "hunter2" not in text + done.stdout + done.stderr
