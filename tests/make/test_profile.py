import json
import os
import pstats
import re
import signal
import subprocess
from urllib.request import ProxyHandler, build_opener

import pytest


@pytest.fixture(scope="module")
def founding(make, tmp_path_factory):
    results = tmp_path_factory.mktemp("results")
    done = make("profile", f"RESULTS_DIR={results}")
    assert done.returncode == 0, done.stderr
    [folder] = results.iterdir()
    return done.stdout, folder, json.loads((folder / "run.json").read_text())


def test_the_founding_fault_is_named_and_its_fix_proven(founding):
    screen, _, record = founding
    faulty, sound = record["variants"]["requires_grad"], record["variants"]["no_grad"]
    [finding] = faulty["findings"]
    assert "requires_grad=" in finding["source"]
    assert finding["time_shows"]["source"] == "loss.backward()"
    assert finding["evidence"]["executions"] == [20, 20]
    assert finding["evidence"]["tensor_shapes"] == [[8000, 784], [25000, 784]]
    assert (finding["proof"]["verdict"], finding["proof"]["same_losses"]) == ("ok", True)
    assert (faulty["verdict"], sound["verdict"], record["verdict"]) == ("grows", "ok", "grows")
    assert f"train.py:{finding['line']}" in screen
    assert len(re.findall(r"\.run_backward +20 ", screen)) == 2
    assert len(screen.splitlines()) <= 34


@pytest.mark.parametrize("variant", ["requires_grad", "no_grad"])
@pytest.mark.parametrize("size", [8000, 25000])
def test_each_size_leaves_a_standard_profile_a_table_and_a_log(founding, variant, size):
    _, folder, record = founding
    stats = pstats.Stats(str(folder / f"{variant}-{size}.prof")).stats
    assert [entry[0] for key, entry in stats.items() if "'run_backward'" in key[2]] == [20]
    assert "Ordered by: internal time" in (folder / f"{variant}-{size}.txt").read_text()
    assert (folder / f"{variant}-{size}.log").read_text().count("minibatch") == 20
    assert not any("importlib" in r["function"] for r in record["variants"][variant]["functions"])


def test_view_serves_the_latest_profile_on_loopback(founding, repo):
    _, folder, _ = founding
    viewer = subprocess.Popen(
        ["make", "view", f"RESULTS_DIR={folder.parent}"],
        cwd=repo,
        env={**os.environ, "BROWSER": "true"},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        address = next(line.strip() for line in viewer.stdout if line.startswith("http"))
        assert address.startswith("http://127.0.0.1:")
        with build_opener(ProxyHandler({})).open(address, timeout=60) as page:
            assert b"run_backward" in page.read()
    finally:
        os.killpg(viewer.pid, signal.SIGTERM)
        viewer.communicate()


@pytest.mark.parametrize(
    ("variables", "printed"),
    [
        ([], "['--size', '40'] 5"),
        (["ARGS=-n {size} 'a b' $HOME"], "['-n', '40', 'a b', '$HOME'] 5"),
        (["SET=ROWS"], "[] 40"),
    ],
)
def test_a_script_gets_its_arguments_as_text(make, tmp_path, variables, printed):
    script = tmp_path / "o'neil $x.py"
    script.write_text("import sys\nROWS = 5\nprint(sys.argv[1:], ROWS)")
    done = make(
        "profile", f"SCRIPT={script}", "SIZES=10,40", f"RESULTS_DIR={tmp_path}/r", *variables
    )
    assert done.returncode == 0, done.stderr
    assert next(tmp_path.glob("r/*/size-40.log")).read_text().strip() == printed
