import json
import re
import shutil
from urllib.parse import unquote


def test_every_run_is_listed_and_linked_whatever_state_the_others_are_in(make, repo, tmp_path):
    results = shutil.copytree(repo / "tests/runs/format1", tmp_path / "my results")
    samples = [folder.name for folder in results.iterdir()]
    (results / "profile/report.html").touch()
    record = json.loads((results / "profile/run.json").read_text())
    others = {
        "renamed #1": json.dumps(record | {"title": "<script>東京", "drift": ["six is extra"]}),
        "cut short": json.dumps(record)[:200],
        "newer": json.dumps(record | {"format": 2}),
        "gutted": json.dumps(record | {"findings": None}),
    }
    for name, text in others.items():
        (results / name).mkdir()
        (results / name / "run.json").write_text(text)

    finished = make("report", f"RESULTS_DIR={results}")

    assert finished.returncode == 0, finished.stderr
    page = (results / "index.html").read_text(encoding="utf-8")
    assert {unquote(link) for link in re.findall(r'href="\./(.*?)"', page)} == {
        "profile/report.html",
        *(f"{name}/run.json" for name in {*samples, "renamed #1"} - {"profile"}),
    }
    assert "&lt;script&gt;東京" in page
    assert "train.py:5" in page
    assert page.count("drift") == 1
    for problem in ("cut short/run.json is damaged", "has format 2", "gutted/run.json is damaged"):
        assert problem in finished.stderr
        assert problem in page


def test_with_no_runs_the_page_says_how_to_make_one(make, tmp_path):
    assert make("report", f"RESULTS_DIR={tmp_path}/new").returncode == 0
    assert "no runs yet" in (tmp_path / "new/index.html").read_text(encoding="utf-8")
