"""Says, on a run's copy of a project's own page, which run and trial that page belongs to."""

from html.parser import HTMLParser
from pathlib import Path

from scalelab.atomic import write_atomically
from scalelab.reports.pages import render_page
from scalelab.reports.publishing import Belonging
from scalelab.runs.store import Record

_UNSEEN = {"html", "head", "base", "meta", "link", "title", "style", "script", "noscript", "body"}
_BLOCK = 2**13


class _FirstVisible(HTMLParser):
    """A search for `<body` could end inside a script, and a page need not have that tag."""

    place: tuple[int, int] | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if not self.place and tag not in _UNSEEN:
            self.place = self.getpos()


def add_banner(folder: Path, record: Record, part: Belonging) -> None:
    """The copy is a link to a kept output, so it is replaced and not edited."""
    file, parser = folder / part.page, _FirstVisible()
    page = file.read_bytes().decode("latin-1")  # It keeps every byte, whatever the page's encoding.
    blocks = (page[at : at + _BLOCK] for at in range(0, len(page), _BLOCK))
    while not parser.place and (block := next(blocks, None)):
        parser.feed(block)
    if parser.place:
        line, column = parser.place
        at = len(page) - len(page.split("\n", line - 1)[-1]) + column
        banner = render_page("banner.html", record=record, part=part, top=part.top)
        content = page.encode("latin-1")
        write_atomically(
            file, content[:at] + banner.encode("ascii", "xmlcharrefreplace") + content[at:]
        )
