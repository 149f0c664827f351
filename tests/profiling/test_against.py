"""`--against`: the working tree beside a commit."""

import gzip
import subprocess

import pytest

from scalelab.profiling.model.edit import Edit
from scalelab.profiling.model.source import Sources

SCRIPT = """import helper
rows = list(range(3000))
for step in range(100):
    helper.work(rows)
    total = sum(range(10_000))
"""
HELPER = "def work(rows):\n    return rows[:10]\n"


def commit(folder):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["add", "*.py"], [*who, "commit", "-qm", "work"]):
        subprocess.run(["git", *words], cwd=folder, check=True)


@pytest.fixture
def against(profile, tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT)
    (tmp_path / "helper.py").write_text(HELPER)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    commit(tmp_path)
    return lambda *flags, rev="HEAD": profile(None, "--against", rev, *flags, sizes="", args=[])


@pytest.mark.parametrize("guard", ["overlay", "journal"])
def test_a_slower_edit_is_named_with_its_diff(against, tmp_path, guard, guard_is_available):
    guard_is_available(guard)
    edited = "# A new line.\n" + HELPER.replace("rows[:10]", "sorted(rows * 9, key=str)[:10]")
    (tmp_path / "helper.py").write_text(edited)
    index = (tmp_path / ".git/index").read_bytes()
    done = against("--check", "--guard", guard)
    [finding] = done.record["findings"]
    assert (done.returncode, finding["kind"], finding["file"], finding["line"]) == (
        1,
        "change",
        "helper.py",
        3,
    )
    assert finding["evidence"]["diff"][0] == "- return rows[:10]"
    assert ((tmp_path / "helper.py").read_text(), (tmp_path / ".git/index").read_bytes()) == (
        edited,
        index,
    )


def test_a_comment_or_a_wrapped_line_is_no_change(against, tmp_path):
    (tmp_path / "helper.py").write_text(HELPER.replace("[:10]", "[\n        :10  # ten\n    ]"))
    record = against().record
    assert (record["verdict"], record["notes"]) == ("ok", ["No code or settings differ from HEAD."])


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("x = 1\nfrom a import b as c", "x = 1\nfrom a import d as c", 2),
        ("if a:\n    b()\n    c()", "if a:\n    b()\nc()", 3),
        ("if a:\n    b()\n    c()", "if a:\n    b()\nelse:\n    c()", 4),
        ("x = 1\nif a: b()", "x = 1\nif a: b(); c()", 2),
        ("def f(a, b): pass", "def f(b, a): pass", 1),
        ("def f():\n    a()\n    b()", "def f():\n    a()\nb()", 3),
        ("x = f(a=1)", "x = f(b=1)", 1),
        ("try:\n    a()\nexcept B:\n    c()", "try:\n    a()\nexcept D:\n    c()", 1),
        ("if a:\n  b(1, 'c')", 'if (a):  # d\n    b(\n        1,\n        "c",\n    )', None),
    ],
)
def test_any_edit_that_python_can_tell_is_a_change(old, new, line):
    edit = Edit(*(Sources({"job.py": text}, may_read=False) for text in (old, new)), ["job.py"])
    assert [hunk.line for hunk in edit.hunks] == [line] * bool(line)


def test_a_changed_text_file_may_be_settings_and_is_never_passed_over(against, tmp_path):
    (tmp_path / "helper.py").write_text(f"open('rounds.txt').close()\n{HELPER}")
    (tmp_path / "rounds.txt").write_text("1")
    subprocess.run(["git", "add", "rounds.txt"], cwd=tmp_path, check=True)
    commit(tmp_path)
    (tmp_path / "rounds.txt").write_text("10")
    record = against().record
    assert (record["verdict"], "rounds.txt changed" in record["notes"][0]) == ("inconclusive", True)


def test_a_job_that_now_leaves_at_once_is_compared_and_a_rerun_keeps_the_commit(against, tmp_path):
    (tmp_path / "helper.py").write_text("raise SystemExit")
    record = against().record
    assert record["verdict"] == "ok"
    assert (record["against"], len(record["settings"]["requests"][""]["against"])) == ("HEAD", 40)


def test_a_failure_of_the_earlier_commit_is_called_that(against, tmp_path):
    (tmp_path / "helper.py").write_text("1 / 0")
    commit(tmp_path)
    (tmp_path / "helper.py").write_text(HELPER)
    assert "The script as it is in HEAD failed" in against().stderr


@pytest.mark.parametrize(
    ("before", "after", "script"),
    [
        ("true", "git mv job.py fit.py", "fit.py"),
        ("true", "mkdir helper && mv helper.py helper/__init__.py", "job.py"),
        (
            "mv helper.py a.py; cp a.py b.py; ln -s a.py helper.py",
            "ln -sf b.py helper.py",
            "job.py",
        ),
        (
            "mkdir helper && mv helper.py helper/__init__.py && cd helper && git init -q && "
            "git add . && git -c user.name=a -c user.email=a@example.org commit -qm a",
            "echo 'x = 1' >> helper/__init__.py",
            "job.py",
        ),
    ],
)
def test_code_that_could_not_be_compared_is_never_ok(
    against, profile, tmp_path, before, after, script
):
    subprocess.run(f"({before}) && touch c.py && git add -A", shell=True, cwd=tmp_path, check=True)
    commit(tmp_path)
    subprocess.run(after, shell=True, cwd=tmp_path, check=True)
    done = profile(
        None, "--against", "HEAD", "--tolerance", "900", target=[script], sizes="", args=[]
    )
    assert done.record["verdict"] == "inconclusive"


def test_the_gate_prints_its_answer_and_passes(against, scalelab, tmp_path):
    done = scalelab("profile", "--against", "HEAD", "--check", "job.py", cwd=tmp_path)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "job.py: ok against HEAD")


@pytest.mark.parametrize("guard", ["overlay", "journal"])
def test_the_earlier_commit_does_not_see_a_file_that_was_added(
    against, tmp_path, guard, guard_is_available
):
    guard_is_available(guard)
    (tmp_path / "helper.py").write_text(
        "import glob, time\nwaits = len(glob.glob('conf/*.toml'))\n"
        "def work(rows):\n    time.sleep(0.003 * waits)\n"
    )
    commit(tmp_path)
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/slow.toml").write_text("a = 1")
    subprocess.run(["git", "add", "conf"], cwd=tmp_path, check=True)
    record = against("--guard", guard).record
    assert [each["evidence"]["diff"] for each in record["findings"]] == [["conf/slow.toml changed"]]
    assert ((tmp_path / "conf/slow.toml").read_text(), record["files_written"]) == ("a = 1", [])


def test_a_script_that_the_commit_lacks_is_never_ok_for_want_of_a_difference(
    against, profile, tmp_path
):
    def verdict(statement):
        loop = "import time\nkept = {}\nfor step in range(100):\n    time.sleep(0.004)\n"
        (tmp_path / "new.py").write_text(f"{loop}    {statement} = b'x' * 131_000\n")
        done = profile(None, "--against", "HEAD", target=["new.py"], sizes="", args=[])
        return done.record["verdict"]

    assert [*map(verdict, ["kept[0]", "kept[step]"])] == ["inconclusive", "grows"]


def test_settings_that_git_does_not_track_are_named(against, tmp_path):
    (tmp_path / "local.toml").write_text("a = 1")
    (tmp_path / "helper.py").write_text(f"open('local.toml').close()\n{HELPER}")
    commit(tmp_path)
    assert "Git does not track local.toml" in against().screen


def test_an_unknown_commit_is_refused(against):
    done = against(rev="last-week")
    assert (done.returncode, "no commit 'last-week'" in done.stderr) == (2, True)


def test_of_a_script_that_git_ignores_a_run_keeps_only_the_lines_that_it_names(
    against, profile, tmp_path
):
    (tmp_path / ".gitignore").write_text("private.py\n")
    (tmp_path / "private.py").write_text(f"PHRASE = 'open sesame'\n{SCRIPT}")
    done = profile(None, target=["private.py"], args=[], sizes="")
    files = [file for file in done.folder.rglob("*") if file.is_file()]
    kept = [gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files]
    assert not any(b"sesame" in content for content in kept)
    assert done.record["expectation"]["steps_at"]["source"] == "for step in range(100):"
    assert "private.py" in done.record["digests"]["code"]


def test_waiting_counts_up_to_the_tolerance_and_the_summary_says_so(against, tmp_path):
    (tmp_path / "helper.py").write_text(
        f"import time\n{HELPER}".replace("return", "time.sleep(0.003); return")
    )
    record = against("--summary", "summary.md").record
    assert [(each["file"], each["line"]) for each in record["findings"]] == [("helper.py", 3)]
    assert (
        (tmp_path / "summary.md").read_text().startswith("### scalelab: grows\n\n```text\njob.py")
    )
    assert against("--tolerance", "100000%").record["verdict"] == "ok"
    assert "a percentage" in against("--tolerance", "0.2").stderr


def test_a_new_leak_fails_and_an_old_one_does_not(against, tmp_path):
    def work(statement):
        source = "import time\nkept = {}\ndef work(rows):\n    time.sleep(0.004)\n"
        (tmp_path / "helper.py").write_text(f"{source}    {statement}\n")

    work("kept[0] = b'x' * 131_000")
    commit(tmp_path)
    work("kept[len(kept)] = b'x' * 131_000")
    [finding] = against("--tolerance", "50").record["findings"]
    assert (finding["line"], finding["evidence"]["holder"]) == (5, "helper.kept (dict)")
    commit(tmp_path)
    work("kept[len(kept)] = b'y' * 131_000")
    assert against("--tolerance", "50").record["verdict"] == "ok"


def test_a_shallow_clone_is_told_how_to_get_the_commit(against, scalelab, tmp_path):
    subprocess.run(["git", "clone", "-q", "--depth=1", tmp_path.as_uri(), "shallow"], cwd=tmp_path)
    done = scalelab("profile", "--against", "HEAD~1", "job.py", cwd=tmp_path / "shallow")
    assert (done.returncode, "git fetch --unshallow" in done.stderr) == (2, True)
