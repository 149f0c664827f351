"""The index, a sweep's page and a batch's, in a real browser, and the ways between them."""

import shutil
from urllib.parse import urlsplit
from urllib.request import url2pathname
from zipfile import ZipFile

import pytest
from made_up import HOSTILE, SAMPLES, sample
from selenium.webdriver import Keys

from scalelab.kit import line_chart
from scalelab.reports.comparison import write_comparison_page

SCRIPT = f"""import json, os, sys
seed, width = map(int, sys.argv[1:])
metrics = {{"accuracy": width / 10 + seed / 100, {HOSTILE!r}: seed, "loss": [3, 2, 1 / width]}}
with open(os.path.join(os.environ["SCALELAB_OUTPUT"], "metrics.json"), "w") as file:
    json.dump(metrics, file)
"""
SETTINGS = f"""kind = "run"
script = "job.py"
args = ["{{seed}}", "{{width}}"]
params = {{seed = 0, width = 1, note = "{HOSTILE}"}}
"""
RUNS, TRIALS = "#runs tbody a", "[data-rows] tbody td:first-child"


@pytest.fixture(scope="module")
def results(scalelab, tmp_path_factory):
    """A sweep and a run of one script, beside the records of earlier releases."""
    home = tmp_path_factory.mktemp("lists")
    (home / "job").mkdir()
    (home / "job/job.py").write_text(SCRIPT)
    (home / "job/experiment.toml").write_text(SETTINGS)
    shutil.copytree(SAMPLES, home / "results")
    sweep = ["sweep", "--experiment", "./job", "--params", "seed=0,1 width=2,9"]
    for command in (sweep, ["run", "./job"], ["report"]):
        done = scalelab(*command, cwd=home)
        assert done.returncode == 0, done.stderr
    return home / "results"


def filtered(browser, text, rows=RUNS):
    browser.one("#filter").send_keys(Keys.CONTROL, "a", Keys.NULL, text)
    return browser.texts(rows)


def trials(*numbers):
    return [f"job \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} trial {n}" for n in numbers]


def test_the_index_filters_and_sorts_and_its_address_keeps_that(browser, results):
    browser.open(results / "index.html")
    assert filtered(browser, "seed=1 job") == trials(3, 4)
    assert filtered(browser, "pipeline accuracy > 0.7") == ["two"]
    assert filtered(browser, f'"{HOSTILE}">0') == trials(3, 4)
    assert HOSTILE in browser.texts("#runs th .sort")
    assert filtered(browser, "acuracy>0") == []
    assert "no metric or setting named acuracy" in browser.one("#count").text

    filtered(browser, "accuracy>0.8")
    browser.one("[id='sort-metric:accuracy']").send_keys(Keys.ENTER)
    browser.press(Keys.ENTER)
    browser.refresh()
    assert browser.texts(RUNS) == [*trials(2, 4), "spirals"]
    assert not browser.all("b")


def test_ticked_runs_stand_side_by_side_with_their_differences_first(browser, results):
    browser.look(400, "dark")
    browser.open(results / "index.html", "#filter=seed=0+job&sort=metric:accuracy&ascending")
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 400
    for box in browser.all("#runs input"):
        box.send_keys(Keys.SPACE)
    browser.press(Keys.ENTER)
    browser.refresh()
    assert browser.texts("dialog .differs td")[:8] == [
        *("width", "1", "2", "9"),
        *("accuracy", "0.1", "0.2 (+0.1)", "0.9 (+0.8)"),
    ]
    assert HOSTILE not in browser.one("dialog").text
    browser.one("#same").send_keys(Keys.SPACE)
    assert HOSTILE in browser.one("dialog").get_property("textContent")


def test_from_the_index_to_a_trial_and_back(browser, results):
    browser.open(results / "index.html", "#filter=accuracy=0.91")
    browser.one(RUNS).click()
    assert browser.one("h1").text == "job, trial 4 of 4"
    assert "With seed=1 width=9" in browser.one("main").text
    browser.until(lambda: browser.all("[data-chart] svg"))

    browser.all("nav a")[1].click()
    assert filtered(browser, "loss<0.2", TRIALS) == ["trial 2", "trial 4"]
    browser.one("#sort-seed").click()
    browser.refresh()
    assert browser.texts(TRIALS) == ["trial 4", "trial 2"]
    assert filtered(browser, "note= width=2", "[data-rows] tbody td:last-child") == [HOSTILE] * 2

    browser.one("nav a").click()
    assert "sweep" in browser.one(".came-from").text
    assert not browser.one("#stale").is_displayed()
    browser.open(results / "index.html", "#from=a-newer-run")
    assert browser.one("#stale").is_displayed()


def test_every_link_leads_to_a_file(browser, results):
    pages = [results / "index.html", *results.glob("2*/report.html"), *results.glob("*/*/1/*.html")]
    assert len(pages) == 4
    for page in pages:
        browser.open(page)
        links = browser.execute_script("return [...document.links].map((link) => link.href)")
        assert all((results / url2pathname(urlsplit(link).path)).is_file() for link in links)


def test_runs_share_one_library_and_a_pack_opens_by_itself(browser, results, scalelab, tmp_path):
    first, second = results.glob("*/plotly.min.js")
    assert first.samefile(second)
    for run in (first.parent, second.parent):
        scalelab("pack", run, "--output", tmp_path / "pack.zip", cwd=results.parent)
        scalelab("unpack", tmp_path / "pack.zip", cwd=tmp_path)
        with ZipFile(tmp_path / "pack.zip") as pack:
            pack.extractall(tmp_path / "by hand")
        (tmp_path / "pack.zip").unlink()
    one, other = tmp_path.glob("results/*/plotly.min.js")
    assert one.samefile(other)

    browser.open(tmp_path / "by hand" / run.name / "report.html")
    assert browser.all("[data-chart] svg")
    browser.one("nav a").click()
    assert browser.texts("a") == [run.name]


def test_a_batch_has_no_chart_of_one_bar_and_marks_its_copy_of_a_page(browser, tmp_path):
    record, own = sample("pipeline_edition_2"), '<script>"<body><p>"</script>\n<h1>é</h1>'
    (tmp_path / "kept").write_text(f'<meta charset="utf-8">{own}', "utf-8")
    (page := tmp_path / "run/pages/two/report.html").parent.mkdir(parents=True)
    page.hardlink_to(tmp_path / "kept")
    write_comparison_page(tmp_path / "run", record)
    assert "nav" not in (tmp_path / "kept").read_text("utf-8")
    browser.open(page)
    assert browser.texts("h1") == ["é"]
    browser.all("nav a")[1].click()
    assert browser.texts("figcaption") == ["accuracy against the baseline"]

    two = record["datasets"]["two"] | {"own_page": None}
    record["datasets"] = {"007": two, HOSTILE: two | {"metrics": two["metrics"] | {"score": 0.9}}}
    write_comparison_page(tmp_path / "run", record)
    browser.open(tmp_path / "run/report.html")
    assert browser.texts("#chart-1 .ytick") == ["007", HOSTILE]
    browser.point_at(browser.all("#chart-1 .point")[1])
    assert browser.until(lambda: browser.texts(".hovertext")) == [f"{HOSTILE}score: 0.9"]
    assert filtered(browser, "accuracy>0.8", TRIALS) == [HOSTILE]


def test_an_inline_chart_has_its_values_on_hover_and_no_script(browser, tmp_path):
    chart = line_chart(HOSTILE, {HOSTILE: [(1, 0.5), (2, 0.25)]}, "epoch", "loss", inline=True)
    (tmp_path / "page.html").write_text(chart)
    browser.open(tmp_path / "page.html")
    assert browser.texts(".dots title")[-1] == f"{HOSTILE}\nepoch: 2\nloss: 0.25"
    assert not browser.all("b, script, style")
