"""The page, in a real browser, and the pytest check."""

import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from scalelab.errors import ScriptFailedError
from scalelab.profiling.check import assert_scales

HOSTILE = "</td><script>document.title='ran'</script><img src=x>"
SCRIPT = f"""import sys
data = list(range(int(sys.argv[1])))
for _ in range(150):
    found = -1 in data  # {HOSTILE}
"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_report_in_a_browser(profile, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser and not os.getenv("CI"):
        pytest.skip("needs chromium")
    (tmp_path / "<b>&.py").write_text(SCRIPT)
    done = profile(None, "--at", "1m", sizes="5k,80k", target=["<b>&.py"])
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path}/browser"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [browser, *flags, "--dump-dom", (done.folder / "report.html").as_uri()]
    page = Page(subprocess.run(command, capture_output=True, text=True, timeout=120).stdout)

    assert HOSTILE in page.text
    assert "<b>&.py:4" in page.text
    assert "Projection, not a measurement" in page.text
    assert not {"script", "b", "link"} & {tag for tag, _ in page.tags}
    images = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert len(images) == 2
    assert all(source.startswith("data:image/svg+xml") for source in images)
    marked = [
        attributes["id"] for _, attributes in page.tags if attributes.get("class") == "blamed"
    ]
    assert marked == ["1-<b>&.py:4"]


def test_the_pytest_check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.py").write_text(SCRIPT)
    command, sizes = ["job.py", "{size}"], [5000, 80000]
    with pytest.raises(AssertionError, match=r"(?s)job.py:4  found = -1 in data.*Build a set"):
        assert_scales(command, sizes)
    assert assert_scales(command, sizes, allow=["job.py:4"])["verdict"] == "ok"
    with pytest.raises(ScriptFailedError, match="IndexError"):
        assert_scales(["job.py"], sizes)
    assert not (tmp_path / "results").exists()
