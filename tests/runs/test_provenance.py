import contextlib
import hashlib
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from rich.console import Console

from scalelab.errors import BadInputError
from scalelab.reports.pages import render_page
from scalelab.reports.provenance import show_drift
from scalelab.runs.provenance import describe
from scalelab.runs.store import new_run


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))


def write(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def git(*arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit_all():
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")


def save(code=(), data=(), **options):
    with new_run(Path("results"), "profile", "x") as draft:
        found = describe(draft, command=["scalelab"], code=code, data=data, **options)
        return draft.save(draft.record(**found))


def test_outside_git_and_any_workspace_the_code_itself_is_kept():
    run = save([write("train.py", "print(1)")], [write("data/rows.csv", "a\n").parent])
    assert (run.record["git"], run.record["workspace"], run.record["drift"]) == (None, None, None)
    assert run.record["digests"]["data"] == {"data/rows.csv": hashlib.sha256(b"a\n").hexdigest()}
    assert run.record["packages"]["pytest"] == pytest.__version__
    assert (run.folder / "code/train.py").read_text() == "print(1)"
    assert "not in git" in render_page("provenance.html", record=run.record)


def test_earlier_runs_do_not_make_a_tree_dirty_but_any_other_file_does():
    script = write("train.py")
    commit_all()
    save([script])
    clean = {"commit": git("rev-parse", "HEAD"), "dirty": False, "diff": None}
    assert save([script]).record["git"] == clean
    write("notes.txt")
    assert save([script]).record["git"] == clean | {"dirty": True}


def test_the_diff_rebuilds_the_code_that_ran_from_the_commit():
    write("train.py", "old\n"), write("other.py", "old\n"), write(".gitignore", "ignored.py")
    commit_all()
    ran = {
        "train.py": "new\n",
        "lib/東京 [1].py": "no newline",
        "staged.py": "s\n",
        "ignored.py": "i\n",
    }
    code = [write(name, text) for name, text in ran.items()]
    write("other.py", "did not run\n")
    git("add", "staged.py")
    index = Path(".git/index").read_bytes()
    run = save(code)
    assert Path(".git/index").read_bytes() == index
    git("clone", ".", "clone")
    git("-C", "clone", "apply", str(run.folder / run.record["git"]["diff"]))
    assert ran.pop("ignored.py") and not Path("clone/ignored.py").exists()
    assert "ignored.py" in run.record["digests"]["code"]
    assert {name: Path("clone", name).read_text() for name in ran} == ran
    assert Path("clone/other.py").read_text() == "old\n"


def test_a_repository_with_no_commit_yet_gives_the_whole_code_as_its_diff():
    git("init")
    run = save([write("train.py", "print(1)\n")])
    assert run.record["git"] == {"commit": None, "dirty": True, "diff": "uncommitted.diff"}
    assert "+print(1)" in (run.folder / "uncommitted.diff").read_text()


def test_no_copy_holds_a_credential():
    git("init")
    write("conf/local/credentials.yml", "password: hunter2")
    write("conf/base/catalog.yml", "url: s3://me:hunter2@bucket")
    run = save([write("train.py", "'https://hunter2@x.test'")], settings_files=[Path("conf")])
    assert (run.folder / "settings/conf/base/catalog.yml").read_text() == "url: s3://****@bucket"
    assert not any("hunter2" in file.read_text() for file in run.folder.rglob("*.*"))


def test_another_interpreter_gives_its_own_packages_locks_and_drift():
    write("requirements/src/scalelab_env/__init__.py")
    write("requirements/old.in", "six")
    write("requirements/old.txt", "six==1.16.0\n")
    write("json.py", "raise SystemExit('a module of the user, which must not be imported')")
    venv.create(".venvs/old", symlinks=True)
    site = Path(".venvs/old/lib/python{}.{}/site-packages".format(*sys.version_info))
    write(site / "Typing_Extensions-4.0.dist-info/METADATA")
    run = save(python=Path(".venvs/old/bin/python"))
    assert run.record["packages"] == {"typing-extensions": "4.0"}
    assert (run.folder / "locks/requirements/old.txt").read_text() == "six==1.16.0\n"
    console = Console(record=True, width=200)
    show_drift(console, run.record)
    assert "`make env VENV=old` repairs it" in console.export_text(clear=False)
    for shown in (console.export_text(), render_page("provenance.html", record=run.record)):
        assert "six is missing" in shown
        assert "typing-extensions is extra" in shown


def test_a_path_that_is_no_interpreter_is_bad_input():
    with pytest.raises(BadInputError, match="not a working Python"):
        save(python=Path("nowhere/python"))


def test_a_script_outside_git_is_copied_and_the_working_folder_gives_the_commit(monkeypatch):
    script = write("elsewhere/train.py", "print(1)").absolute()
    monkeypatch.chdir(write("checkout/README.md").parent)
    commit_all()
    run = save([script])
    assert run.record["git"]["commit"] == git("rev-parse", "HEAD")
    assert [copy.read_text() for copy in run.folder.glob("code/**/train.py")] == ["print(1)"]


def test_the_diff_holds_compiled_code_too():
    script = write("train.py")
    commit_all()
    Path("fast.so").write_bytes(b"\0\xff")
    run = save([script, Path("fast.so")])
    git("clone", ".", "clone")
    git("-C", "clone", "apply", str(run.folder / "uncommitted.diff"))
    assert Path("clone/fast.so").read_bytes() == b"\0\xff"


def test_code_from_a_submodule_is_copied_and_leaves_the_tree_clean():
    code = [write("train.py"), write("vendor/helper.py", "print(1)")]
    with contextlib.chdir("vendor"):
        commit_all()
    commit_all()
    run = save(code)
    assert (run.record["git"]["dirty"], run.record["git"]["diff"]) == (False, None)
    assert (run.folder / "code/vendor/helper.py").read_text() == "print(1)"


def test_a_lock_that_cannot_be_read_is_drift_and_does_not_cost_the_run():
    write("requirements/src/scalelab_env/__init__.py")
    write("requirements/runtime.txt", "<<<<<<< HEAD\n")
    venv.create(".venv", symlinks=True)
    (problem,) = save(python=Path(".venv/bin/python")).record["drift"]
    assert "runtime.txt:1" in problem
