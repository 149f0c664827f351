import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.markers import Marker

from scalelab_env import EnvError, redact, without_credentials
from scalelab_env.inputs import read_inputs
from scalelab_env.lockfile import Lock, Pin, read_lock, render_lock
from scalelab_env.markers import applies, marker_values

names = st.lists(st.text("abrz09", min_size=1, max_size=4), min_size=1, max_size=3).map("-".join)
versions = st.builds(
    "{}.{}{}".format, st.integers(0, 30), st.integers(0, 30), st.sampled_from(["", "+cpu", "rc1"])
)
comparisons = st.builds(
    "{} {} '{}'".format,
    st.sampled_from(["python_version", "python_full_version"]),
    st.sampled_from(["==", "!=", "<", "<=", ">", ">="]),
    st.sampled_from(["3", "3.9", "3.11", "3.11.0", "3.11.7", "3.12"]),
) | st.sampled_from(
    [
        'sys_platform == "linux"',
        "'darwin' != sys_platform",
        "'64' in platform_machine",
        "os_name not in 'nt java'",
        "python_full_version == '3.11.*'",
        "python_version != '3.1.*'",
    ]
)
markers = st.recursive(
    comparisons,
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner),
    max_leaves=4,
)
pins = st.builds(
    Pin,
    names,
    versions,
    st.just("") | markers,
    st.lists(st.sampled_from(["sha256:ab", "sha256:01"]), max_size=2).map(tuple),
    st.lists(names, max_size=2).map(tuple),
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("requirements")


@given(markers, st.sampled_from(["3.10.13", "3.11.0", "3.11.7", "3.13.1"]))
def test_markers_mean_what_they_mean_to_pip(marker, python):
    values = marker_values(python)
    assert applies(marker, values) == Marker(marker).evaluate(values)


@given(st.builds(Lock, st.lists(pins, max_size=4), st.dictionaries(names, versions, max_size=3)))
def test_a_lock_reads_back_as_written(scratch, lock):
    (scratch / "a.txt").write_text(render_lock(lock, "a.in"))
    assert read_lock(scratch / "a.txt") == lock


@given(names, versions, st.text(" \t", max_size=2), st.sampled_from(["\n", "\r\n"]))
def test_an_input_reads_the_same_however_it_is_typed(scratch, name, version, gap, newline):
    typed = f"{gap}{name.upper().replace('-', '_')}{gap}>= \\{newline}{version}{gap} # why"
    (scratch / "a.in").write_bytes(f"# top{newline}{typed}{newline}last".encode("utf-8-sig"))
    first, last = read_inputs(scratch / "a.in").requirements
    assert (first.name, first.text) == (name, f"{name}>={version}")
    assert (first.origin[-6:], last.origin[-6:]) == ("a.in:2", "a.in:4")


def test_includes_constraints_and_options_are_told_apart(tmp_path):
    (tmp_path / "my wheels").mkdir()
    (tmp_path / "a.in").write_text("-r b.in\n-c c.in\n-f my wheels\n--pre\nalpha[x]\n")
    (tmp_path / "b.in").write_text("beta ; os_name == 'posix'\n")
    (tmp_path / "c.in").write_text("core<2\n")
    inputs = read_inputs(tmp_path / "a.in")
    texts = [line.text for line in inputs.requirements]
    assert texts == ["beta ; os_name == 'posix'", "-c core<2", "alpha[x]"]
    assert inputs.options == [f"--find-links {(tmp_path / 'my wheels').as_uri()}", "--pre"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-e .", "a.in:1"),
        ("./local", "a.in:1"),
        ("alpha-1.0-py3-none-any.whl", "a.in:1"),
        ("alpha @ https://ada:hunter2@example.invalid/a.whl", "holds no URL or path"),
        ("alpha 1.0", "a.in:1"),
        ("alpha>=1 <2", "a.in:1"),
        ("alpha ; os_name == 'nt' and colour == 'red'", "a.in:1: the marker"),
        ("alpha=1.0", "a.in:1"),
        ("-r a.in", "includes itself"),
        ("-r gone.in", "Cannot read"),
    ],
)
def test_what_cannot_be_locked_is_refused(tmp_path, line, message):
    (tmp_path / "a.in").write_text(line)
    with pytest.raises(EnvError, match=message) as refusal:
        read_inputs(tmp_path / "a.in")
    assert "hunter2" not in str(refusal.value)


def test_a_half_merged_lock_is_refused_by_line(tmp_path):
    (tmp_path / "a.txt").write_text("alpha==1.0 \\\n  --hash=sha256:ab\n<<<<<<< HEAD\n")
    with pytest.raises(EnvError, match=r"a\.txt:3"):
        read_lock(tmp_path / "a.txt")


@pytest.mark.parametrize("secret", ["ada:hunter2", "token", "ada@work:p@ss", "ada:it's"])
def test_credentials_are_taken_out_of_urls(secret):
    url = f"git+https://{secret}@host/x.git@v1"
    assert without_credentials(url) == "git+https://host/x.git@v1"
    assert redact(f"['{url}','a@b']") == "['git+https://****@host/x.git@v1','a@b']"


def test_a_token_reaches_neither_a_message_nor_a_remembered_source():
    url = "https://host/s.whl?token=hunter2#sha256=ab"
    assert str(EnvError(f"No {url}")) == "No https://host/s.whl?token=****#sha256=ab"
    assert without_credentials(url) == "https://host/s.whl?token=#sha256=ab"


def test_a_remembered_source_keeps_the_user_that_ssh_needs():
    assert without_credentials("git+ssh://git@host/s") == "git+ssh://git@host/s"
