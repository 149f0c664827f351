"""A gzipped CSV, a Parquet file and a workbook give what the same table gives as a CSV."""

import datetime
import decimal
import gzip

import openpyxl
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from scalelab.errors import BadInputError
from scalelab.tables import cells, decoding
from scalelab.tables.formats import TABLE_FILES
from scalelab.tables.options import ReadOptions
from scalelab.tables.reader import read_table

TABLE = pd.DataFrame(
    {
        "name": ["Peña", "Li, A", None],
        "code": ["007", "120", "030"],
        "price": [1.234, None, -3.125],
        "count": [1, 20, 3000],
        "day": pd.to_datetime(["2024-01-02", "2024-02-03", None]),
        "at": pd.to_datetime(["2024-01-02 00:00", "2024-02-03 10:30", "2024-02-03 20:00"]),
        "sold": [True, False, True],
    }
)
WRITERS = {
    "data.csv.gz": pd.DataFrame.to_csv,
    "data.parquet": pd.DataFrame.to_parquet,
    "data.xlsx": pd.DataFrame.to_excel,
}


def written(table, folder, name):
    WRITERS[name](table, folder / name, index=False)
    return folder / name


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_reads_like_the_csv(read, tmp_path, name):
    table = read_table(written(TABLE, tmp_path, name))
    csv = read(TABLE.to_csv(index=False))
    pd.testing.assert_frame_equal(table.frame, csv.frame)
    assert table.notes == csv.notes


@pytest.mark.parametrize("name", ["data.parquet", "data.xlsx"])
def test_decimal_commas_in_text_never_change_a_stored_number(tmp_path, name):
    table = pd.DataFrame({"stored": [1.234, 5.678], "text": ["10,5", "1.000,25"]})
    path = written(table, tmp_path, name)
    for given_mark in ({}, {"decimal": ","}):
        frame = read_table(path, **given_mark).frame
        assert frame.to_dict("list") == {"stored": [1.234, 5.678], "text": [10.5, 1000.25]}
    spelt = cells.read_cells(path, ReadOptions()).with_decimal(",")
    assert spelt["stored"].tolist() == ["1,234", "5,678"]


@settings(max_examples=25)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_a_float_in_parquet_keeps_every_bit(tmp_path_factory, numbers):
    path = written(pd.DataFrame({"x": numbers}), tmp_path_factory.getbasetemp(), "data.parquet")
    assert read_table(path).frame["x"].tolist() == numbers


def test_parquet_types_and_indexes(tmp_path):
    table = pd.DataFrame(
        {
            "local": pd.to_datetime(["2024-01-01 09:00", "2024-07-01 09:00"]).tz_localize("CET"),
            "kind": pd.Categorical(["a", "b"]),
            "money": [decimal.Decimal("1.250"), None],
            "tags": [[1, 2], []],
        },
        index=["p", "q"],
    )
    table.to_parquet(tmp_path / "data.parquet")
    frame = read_table(tmp_path / "data.parquet").frame
    assert list(frame) == ["local", "kind", "money", "tags"]
    assert frame["local"].dt.hour.tolist() == [9, 9]
    assert frame.iloc[0, 1:].tolist() == ["a", 1.25, "[1, 2]"]


def test_a_workbook_with_a_title_totals_and_more_sheets(tmp_path):
    book = openpyxl.Workbook()
    day = datetime.date(2024, 3, 1)
    for row in (["Sales"], [], ["shop", "day", "sum"], ["a", day, 1], ["b", day], ["Total", "", 1]):
        book.active.append(row)
    other = book.create_sheet("Costs")
    for row in (["rent", "wages"], [1, 2]):
        other.append(row)
    book.save(path := tmp_path / "data.xlsx")
    with pytest.raises(BadInputError, match=r"Line 6 .*footer_rows"):
        read_table(path)
    table = read_table(path, footer_rows=1)
    assert table.frame["shop"].tolist() == ["a", "b"]
    assert "not 'Costs'; read.sheet" in table.notes[0]
    assert list(read_table(path, sheet="Costs").frame) == ["rent", "wages"]
    with pytest.raises(BadInputError, match="Did you mean 'Costs'"):
        read_table(path, sheet="cost")


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_misnamed_or_empty_file_gets_a_sentence(tmp_path, name):
    content = (path := written(TABLE, tmp_path, name)).read_bytes()
    for wrong in (content[: len(content) // 2], b"a,b\n1,2\n"):
        path.write_bytes(wrong)
        with pytest.raises(BadInputError, match="cannot be read"):
            read_table(path)
    (tmp_path / "data.csv").write_bytes(content)
    with pytest.raises(BadInputError, match=f"end its name in {name.removeprefix('data')}"):
        read_table(tmp_path / "data.csv")
    with pytest.raises(BadInputError, match="no rows"):
        read_table(written(TABLE.head(0), tmp_path, name))


@pytest.mark.parametrize("name", WRITERS)
def test_the_size_limit_holds_for_what_a_file_unpacks_to(tmp_path, monkeypatch, name):
    path = written(pd.DataFrame({"x": ["a" * 9] * 6000}), tmp_path, name)
    monkeypatch.setattr(decoding, "MAX_BYTES", path.stat().st_size)
    with pytest.raises(BadInputError, match="larger than the limit"):
        read_table(path)


def test_a_gzipped_file_may_be_in_any_encoding(tmp_path):
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress("a;b\nZoë;1,5\n".encode("utf-16")))
    assert read_table(tmp_path / "data.csv.gz").frame.to_numpy().tolist() == [["Zoë", 1.5]]


def test_the_example_catalog_names_every_kind_of_file(repo):
    raw = yaml.safe_load((repo / "kedro_project/conf/base/catalog.yml").read_text())["raw"]
    names = raw["filepath"].rpartition("/")[2], *raw["metadata"]["scalelab"]["alternatives"]
    assert names == TABLE_FILES
