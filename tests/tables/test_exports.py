"""Tables as spreadsheets in other languages, instruments and programs write them."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scalelab.errors import BadInputError
from scalelab.tables.reader import read_table

FAULTS = Path(__file__).with_name("faults")


@pytest.mark.parametrize(
    ("encoding", "city"), [("gbk", "北京"), ("cp1251", "Москва"), ("cp1250", "Łódź")]
)
def test_an_export_in_a_national_encoding(encoding, city):
    frame, notes = read_table(FAULTS / f"cities_{encoding}.csv")
    assert (frame.iloc[0, 0], "Read the file as" in notes[0]) == (city, True)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp949", "도시 서울 부산 대구 인천 광주"),
        ("cp1254", "Şehir İstanbul Muğla Çanakkale Iğdır Eskişehir"),
    ],
)
def test_so_are_korean_and_turkish(read, encoding, words):
    name, *cities = words.split()
    text = f"{name},n\n" + "".join(f"{city},{n}\n" for n, city in enumerate(cities * 4))
    assert read(text.encode(encoding)).frame[name].tolist() == cities * 4


def test_versions_stay_as_they_are():
    versions = read_table(FAULTS / "versions.csv").frame["version"]
    assert versions.head(5).tolist() == ["3.1", "3.2", "3.8", "3.9", "3.10"]


@pytest.mark.parametrize(
    ("name", "cells", "is_text"),
    [
        ("python", "3.9 3.10 3.11", True),
        ("app version", "2.1 2.20", True),
        ("price", "2.5 2.50 1.25", False),
        ("price", "2.9 2.10 2.05", False),
        ("price", "2.90 2.10 3.00", False),
    ],
)
def test_but_prices_are_numbers(read, name, cells, is_text):
    values = read("\n".join([f"{name},b", *(f"{cell},x" for cell in cells.split())])).frame[name]
    assert values.tolist() == [cell if is_text else float(cell) for cell in cells.split()]


def test_comments_above_the_header_are_skipped():
    frame = read_table(FAULTS / "comments.csv").frame
    assert ([*frame], len(frame)) == (["hour", "temp", "pressure"], 24)


@pytest.mark.parametrize("header", ["#,name", "#id,name", "# note\n#,name"])
def test_a_header_may_start_with_that_sign_too(read, header):
    assert read(f"{header}\n1,a\n2,b\n").frame["name"].tolist() == ["a", "b"]


def test_a_table_aligned_with_spaces():
    frame = read_table(FAULTS / "aligned.csv").frame
    assert frame.iloc[0].to_dict() == {"depth": 0, "temp": 3.74, "salinity": 32.06}


@pytest.mark.parametrize("text", ["full name\nAda L\nAlan T\n", "taken at\n2024-01-02 10:30\n"])
def test_one_column_with_spaces_stays_one(read, text):
    assert len(read(text).frame.columns) == 1


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from(["New York", "Oslo"]), st.integers(-999, 999)), min_size=2),
    st.lists(st.sampled_from(["# a, b", '# it is "odd', "#", "# 1  2", ""]), max_size=4),
    st.sampled_from(["{},{},{}", "{:<12}{:<8}{:<8}", "{:>12}{:>8}{:>8}"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_comments_and_alignment_change_no_cell(read, rows, comments, layout, end):
    lines = [layout.format("city", "n", "half"), *(layout.format(c, n, n / 2) for c, n in rows)]
    frame = read(end.join([*comments, *lines])).frame
    assert frame.to_numpy().tolist() == [[city, n, n / 2] for city, n in rows]


def test_months_and_durations():
    row = read_table(FAULTS / "months_and_durations.csv").frame.iloc[1]
    assert (row["month"], row["call_length"]) == (pd.Timestamp("2015-02-01"), 34 * 60 + 23)


def test_what_could_be_days_or_months_is_asked(read):
    text = "when,n\nJan-15,1\nJan-16,2\nJan-17,3\n"
    with pytest.raises(BadInputError, match="a month of a year, or a day"):
        read(text)
    assert read(text, types={"when": "date"}).frame["when"].dt.year.tolist() == [2015, 2016, 2017]


def test_a_stored_period_and_duration(tmp_path):
    stored = {"month": pd.period_range("2024-01", periods=2, freq="M")}
    pd.DataFrame(stored | {"took": pd.to_timedelta([1.5, 60], "s")}).to_parquet(
        tmp_path / "t.parquet"
    )
    assert read_table(tmp_path / "t.parquet").frame.to_dict("list") == {
        "month": [pd.Timestamp("2024-01-01"), pd.Timestamp("2024-02-01")],
        "took": [1.5, 60],
    }
