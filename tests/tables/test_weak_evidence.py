"""Files in which a quick guess gives a wrong table."""

import gzip

import pytest

from scalelab.errors import BadInputError
from scalelab.tables.reader import read_table


@pytest.fixture
def read(tmp_path):
    def read_bytes(content, **settings):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t.csv", **settings).frame

    return read_bytes


def test_a_column_of_lists_does_not_settle_the_decimal_mark(read):
    frame = read('ticked,revenue\n"1,2","55,425"\n1,"34,236"\n"2,3","63,991"\n')
    assert frame["revenue"].tolist() == [55425, 34236, 63991]


def test_lists_of_codes_stay_text(read):
    codes = read('place,codes\na,008\nb,012\nc,"356,064"\n')["codes"]
    assert codes.tolist() == ["008", "012", "356,064"]


def test_a_file_of_words_without_a_header_keeps_its_first_row(read):
    text = "large,green\nsmall,blue\nlarge,blue\nsmall,green\n"
    with pytest.raises(BadInputError, match="header_line"):
        read(text)
    assert len(read(text, header_line=0)) == 4


def test_notes_under_the_table_are_counted(read):
    rows = "".join(f"a{n},{n}\n" for n in range(12))
    text = f"area,people\n{rows}1) Counted in October.,\nSource: a survey,see the notes\n"
    with pytest.raises(BadInputError, match="footer_rows to 2"):
        read(text)
    assert len(read(text, footer_rows=2)) == 12


@pytest.mark.parametrize(
    ("content", "what"),
    [(b"PK\3\4...", "workbook"), (gzip.compress(b"a"), "gzip")],
    ids=["workbook", "gzip"],  # gzip's bytes hold the time, and each worker must get the same ids
)
def test_a_renamed_workbook_or_archive_is_called_what_it_is(read, content, what):
    with pytest.raises(BadInputError, match=what):
        read(content)
