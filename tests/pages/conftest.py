import os

import pytest
from browsing import Browser
from selenium.common import NoSuchDriverException


@pytest.fixture(scope="session")
def chromium():
    try:
        started = Browser()
    except NoSuchDriverException:
        if os.getenv("CI"):
            raise
        pytest.skip("needs Chromium and chromedriver, and could not fetch them")
    with started:
        yield started


@pytest.fixture
def browser(chromium):
    """A test fails if its pages logged an error, as a refused request or script does."""
    chromium.look(1200)
    yield chromium
    chromium.get("about:blank")
    assert chromium.errors() == []
