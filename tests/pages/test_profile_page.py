"""A profile's page in a real browser, and the figures behind it."""

import json

import pytest
from made_up import DAY, HOSTILE, LEAK, REST, watch_record, watched_process
from selenium.webdriver import Keys

from scalelab.profiling.judge.samples import early_and_late
from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.recorder.recording import Site
from scalelab.profiling.speedscope import save_samples
from scalelab.reports.profile_charts import memory_charts
from scalelab.reports.profile_page import write_profile_page

LOADING, SCORING = "job.py:2  load()", f"job.py:3  score(history, '{HOSTILE}')"
HOLDER = f"kept0['{HOSTILE}'] (list)"
LABELS = "[data-flame] text.slicetext"


@pytest.fixture
def page(tmp_path):
    (tmp_path / "run").mkdir()
    write_profile_page(tmp_path / "run", watch_record(watched_process()))
    return tmp_path / "run/report.html"


def frame(browser, label):
    return browser.all("[data-flame] .slice")[browser.texts(LABELS).index(label)]


def test_without_steps_the_first_third_is_set_against_the_last():
    graph = watch_record(watched_process())["flame"]
    spans = [each[end] / DAY for each in graph["periods"] for end in ("start", "end")]
    assert spans == pytest.approx([0.1, 0.4, 0.7, 1], abs=0.02)
    scoring = next(each for each in graph["children"] if each["name"] == SCORING)
    assert [scoring["share"], *scoring["seconds"]] == pytest.approx([0.4, 0.2, 0.68], abs=0.01)


def test_steps_that_the_probe_slowed_count_for_neither_time_nor_steps():
    process = watched_process()
    process.sites, process.elected = [Site("loop", "/job.py", 1, 3)], [0]
    for at, reading in enumerate(process.readings):
        reading.counts, reading.is_slowed = {0: 1 + at // 2}, at % 10 == 3
        reading.stacks = {0: (0, 0, 100.0 if reading.is_slowed else 1.0)}
    periods = early_and_late(process)
    assert [(each.unit, spent[0] / each.length) for each, spent in periods] == [("step", 2)] * 2


def test_speedscope_gets_every_sample_and_no_source(tmp_path):
    save_samples(tmp_path / "samples.json", [Measurement(None, "steps", [watched_process()])])
    saved = json.loads(text := (tmp_path / "samples.json").read_text())
    whole, early, late = saved["profiles"]
    assert whole["endValue"] == sum(whole["weights"]) == pytest.approx(DAY)
    assert (early["name"][:5], late["name"][:4]) == ("early", "late")
    names = [saved["shared"]["frames"][at]["name"] for at in whole["samples"][0]]
    assert names[:2] == ["<module> (job.py:2)", "loading0 (part0.py:9)"]
    assert "history" not in text


def test_the_flame_graph_by_mouse(browser, page):
    browser.open(page)
    browser.point_at(frame(browser, SCORING))
    browser.until(lambda: browser.one(".tip").is_displayed())
    assert browser.texts(".tip > *")[:3] == [SCORING, "/job.py:3", "40.0% of the wall time"]

    frame(browser, SCORING).click()
    browser.until(lambda: LOADING not in browser.texts(LABELS))
    assert frame(browser, SCORING).rect["width"] == frame(browser, "all").rect["width"]
    browser.one(".reset").click()

    widths = []
    for choice in browser.all(".periods input")[1:]:
        choice.click()
        widths.append(browser.all("[data-flame] .slice")[2].rect["width"])
    assert widths[1] / widths[0] == pytest.approx(0.68 / 0.2, rel=0.05)


def test_the_flame_graph_by_keyboard_on_a_narrow_dark_screen(browser, page):
    browser.look(400, "dark")
    browser.open(page)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 400
    assert browser.one("body").value_of_css_property("background-color") == "rgba(20, 24, 31, 1)"

    browser.one(".search").send_keys("scoring/")
    assert browser.one(".found").text.startswith("6 frames, 40.0% of the time")
    browser.press(Keys.ENTER)
    assert browser.texts(LABELS)[2:] == [f"scoring{n} (part0.py)" for n in range(3)]

    browser.press(Keys.TAB, Keys.TAB, Keys.TAB, Keys.ESCAPE, Keys.DOWN, Keys.RIGHT, Keys.LEFT)
    assert browser.one(".tip code").get_property("textContent") == LOADING
    browser.press(Keys.ENTER)
    assert not any("scor" in label for label in browser.texts(LABELS))


def test_memory_is_stacked_by_holder_with_the_rest_on_top(browser, page):
    browser.open(page)
    assert browser.texts(".legend .legendtext") == [HOLDER, "unexplained rest"]
    browser.point_at(browser.one("[data-chart] .nsewdrag"))
    hovered = " ".join(browser.until(lambda: browser.texts(".hoverlayer .legendtext")))
    assert HOLDER in hovered
    assert " MB" in hovered

    browser.one("[data-chart] summary").send_keys(Keys.ENTER)
    last = browser.until(lambda: browser.texts("[data-chart] tr:last-child td"))
    assert [*map(float, last)] == pytest.approx([24, LEAK / 1e6, REST / 1e6])
    assert not browser.all("main b:not(figcaption > b)")


def test_the_time_after_the_last_weighing_is_marked():
    process = watched_process()
    assert memory_charts(watch_record(process))[0].shaded_from is None
    process.weighed_at = [moment * 0.75 for moment in process.weighed_at]
    assert memory_charts(watch_record(process))[0].shaded_from == 18


def test_a_page_without_its_library_still_gives_the_values(browser, page):
    (page.parent / "plotly.min.js").unlink()
    browser.open(page)
    assert ["plotly.min.js" in error for error in browser.errors()] == [True]
    assert "needs plotly.min.js" in browser.one("[data-flame] .plot").text
    browser.one("[data-chart] summary").click()
    assert len(browser.until(lambda: browser.all("[data-chart] tr"))) == 62


def test_a_watched_page_refreshes_and_keeps_the_readers_place(browser, page):
    write_profile_page(page.parent, watch_record(watched_process(), watching=True))
    browser.look(1200, height=500)
    browser.open(page)
    browser.one(".search").send_keys("job.py:3", Keys.ENTER)
    place = "return Math.round(document.querySelector('.search').getBoundingClientRect().top)"
    top = browser.execute_script(place)

    ended = watch_record(watched_process(branches=3), notes=["The job has ended."])
    write_profile_page(page.parent, ended)
    browser.until(lambda: "scoring0 (part2.py)" in browser.texts(LABELS))
    assert "The job has ended." in browser.one("main").text
    assert "refreshes itself" not in browser.one("main").text
    assert LOADING not in browser.texts(LABELS)
    assert browser.switch_to.active_element == browser.one(".search")
    assert browser.execute_script(place) == pytest.approx(top, abs=1)


def test_a_real_profile(browser, profile, tmp_path):
    script = "import sys\ndata = list(range(int(sys.argv[1])))\nfor _ in range(150):\n"
    (tmp_path / "<b>&.py").write_text(f"{script}    found = -1 in data  # {HOSTILE}\n")
    done = profile(None, "--at", "1m", sizes="5k,80k", target=["<b>&.py"])
    browser.open(done.folder / "report.html")
    assert "Projection, not a measurement" in browser.one("main").text
    assert browser.texts("figcaption b") == ["The whole script", "One execution of <b>&.py:4"]
    assert "CPU time" in browser.one(".finding .aside").text
    assert (done.folder / browser.one("figcaption a").get_dom_attribute("href")).is_file()

    browser.one(".finding a").click()
    assert HOSTILE in browser.one(".blamed:target").text
    for link in browser.all("#jumps a"):
        link.click()
        assert browser.one(":target").tag_name == "h2"
    assert browser.texts(":target") == ["Where this run came from"]
