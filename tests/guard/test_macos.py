"""The parts of the macOS guard that need no Mac. Its sandbox is tried out before each profile."""

import shutil
from pathlib import Path

from scalelab.guard import macos
from scalelab.guard.changes import read_clone
from scalelab.guard.plan import Plan


def test_the_run_works_in_a_clone_with_its_excerpt_and_its_changes_are_read(tmp_path, monkeypatch):
    def clone(source, destination):
        (shutil.copytree if Path(source).is_dir() else shutil.copy2)(source, destination)

    (cwd := tmp_path / "work").mkdir()
    for name in ("data.csv", "model.pt", "removed", "untouched"):
        (cwd / name).write_text("real")
    (excerpt := tmp_path / "excerpt").write_text("cut")
    plan = Plan("journal", False, str(tmp_path / "layer"), [], {f"{cwd}/data.csv": str(excerpt)})
    monkeypatch.setattr(macos, "clone", clone)
    monkeypatch.chdir(cwd)
    macos.work_in_clone(plan)
    Path("model.pt").write_text(Path("data.csv").read_text())
    Path("removed").rename("new")
    changes = read_clone(plan, str(cwd))
    assert Path("model.pt").read_text() == "cut"
    assert {file.read_text() for file in cwd.iterdir()} == {"real"}
    assert changes.existing == {f"{cwd}/model.pt", f"{cwd}/removed"}
    assert changes.new == {f"{cwd}/new": f"{plan.folder}/clone/new"}


def test_the_rules_deny_what_was_not_allowed_and_a_name_stays_text():
    rules = macos.sandbox_rules(Plan("journal", False, '/a "b'), {5432}).splitlines()
    assert rules[2:4] == [
        "(deny file-write*)",
        '(allow file-write* (subpath "/dev") (subpath "/a \\"b"))',
    ]
    assert rules[-1] == '(deny network-outbound (remote ip "localhost:5432"))'
    assert "network" not in macos.sandbox_rules(Plan("journal", True, "/a"), set())
    assert "file-write" not in macos.sandbox_rules(Plan("none", False, "/a"), set())
