"""Where the running copy of scalelab was installed from, as its installer recorded it."""

import json
from importlib.metadata import distribution
from urllib.parse import urlsplit
from urllib.request import url2pathname


def running_source() -> str | None:
    return source_of(distribution("scalelab").read_text("direct_url.json"))


def source_of(direct_url: str | None) -> str | None:
    """A path or URL that pip can install, from the text of a `direct_url.json` (PEP 610)."""
    if direct_url is None:
        return None
    origin = json.loads(direct_url)
    url: str = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if subdirectory := origin.get("subdirectory"):
        return f"{url}#subdirectory={subdirectory}"
    return url2pathname(urlsplit(url).path) if url.startswith("file:") else url
