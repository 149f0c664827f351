import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from scalelab.errors import BadInputError
from scalelab.tables import cells, decoding
from scalelab.tables.options import ReadOptions

HEADER = "name,price,day\n"
BODY = 'José Peña,1234.5,2024-01-15\n"Li, A",-3.25,2024-02-03\nZoë,,2024-11-28\n'
CLEAN = HEADER + BODY
EXPECTED = pd.DataFrame(
    {
        "name": ["José Peña", "Li, A", "Zoë"],
        "price": [1234.5, -3.25, None],
        "day": pd.to_datetime(["2024-01-15", "2024-02-03", "2024-11-28"]),
    }
)
SEMICOLONS = CLEAN.replace(",", ";").replace('"Li; A"', "Li, A")

SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bars": SEMICOLONS.replace(";", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32-le"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n  \n\n") + ",,\n",
    "title": "Prices\n" + CLEAN,
    "title with commas": "Prices, by day\n\n" + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "spaces": SEMICOLONS.replace(";", " ; ").replace("Li, A", ' "Li, A"'),
    "separator at line ends": CLEAN.replace("\n", ",\n"),
    "separator at data line ends": HEADER + BODY.replace("\n", ",\n"),
    "n/a": CLEAN.replace(",,", ",n/a,"),
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    pd.testing.assert_frame_equal(read(content).frame, EXPECTED)


QUESTIONS = {
    "units row": (HEADER + ",EUR,\n" + BODY, "line 2.*read.data_line", {"data_line": 3}),
    "group names": (",Sales,Sales\n" + CLEAN, "line 2.*read.header_line", {"header_line": 2}),
    "totals": (CLEAN + "Total,1231.25,\n", "Line 5.*read.footer_rows", {"footer_rows": 1}),
    "footnote": (CLEAN + "Source: us\n", "Line 5.*read.footer_rows", {"footer_rows": 1}),
}


@pytest.mark.parametrize(("content", "message", "answer"), QUESTIONS.values(), ids=QUESTIONS)
def test_the_setting_that_a_message_names_decides_it(read, content, message, answer):
    with pytest.raises(BadInputError, match=message):
        read(content)
    pd.testing.assert_frame_equal(read(content, **answer).frame, EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        (HEADER, "no rows of data"),
        (BODY, "Line 1 looks like data"),
        (CLEAN + "a,1,2024-01-01,extra\n", "Line 5 has 4 cells"),
        ('a,b\n1,"open\n2,x\n3,y\n', "Line 2 opens a quote"),
        ('a,b\n1,"open\n2,"x"\n3,y\n', "Line 2 opens a quote"),
        (b"PK\3\4 a workbook", "Save it as CSV"),
        (",".join(["a"] * 5001), "5,001 columns; the limit is 5,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_unusable_file_gets_a_sentence(read, content, message):
    with pytest.raises(BadInputError, match=message):
        read(content)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "data.csv").open("wb") as file:
        file.truncate(decoding.MAX_BYTES + 1)
    with pytest.raises(BadInputError, match="limit of 2 GiB"):
        decoding.read_text(path)


def test_several_header_rows_and_repeated_names_in_cp932(read):
    content = (
        "ダウンロードした時刻\n\n,東京,東京\n年月日,気温(℃),気温(℃)\n,,品質情報\n"
        "2014/1/1,9.8,8\n2014/1/2,8.5,8\n2014/1/3,7.1,5\n"
    ).encode("cp932")
    with pytest.raises(BadInputError, match="several header rows"):
        read(content)
    numbered = read(content, header_line=4, data_line=6)
    assert list(numbered.frame) == ["年月日", "気温(℃)", "気温(℃)_2"]
    assert "cp932" in numbered.notes[0].lower()
    first = read(content, header_line=4, data_line=6, repeated_names="drop").frame
    assert first.iloc[:, 1:].to_dict("list") == {"気温(℃)": [9.8, 8.5, 7.1]}


@pytest.mark.parametrize("word", ["€", "é", "Мопа Тезебе", "Preis_€", "\x1b[31mred"])
def test_valid_utf8_is_never_taken_for_another_encoding(read, word):
    assert read(f"a,b\n{word},1\n").frame["a"].tolist() == [word]


def test_a_few_accents_fit_several_encodings_so_a_note_gives_a_word_to_check(read):
    frame, notes = read(CLEAN.encode("cp1252"))
    assert f"if '{frame['name'][0].split()[0]}' looks wrong, set read.encoding" in notes[0]
    pd.testing.assert_frame_equal(read(CLEAN.encode("cp1252"), encoding="cp1252").frame, EXPECTED)


@pytest.mark.parametrize("word", ["25°C", "£5", "µg", "São", "m²", "Peña"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file_is_read_right(read, word, encoding):
    content = "a,b\n" + f"{'x' * 200},1\n" * 1500 + f"{word},1\n"
    assert read(content.encode(encoding)).frame["a"].iloc[-1] == word


@pytest.mark.parametrize(
    ("content", "settings", "names"),
    [
        (",a\n0,5\n1,6\n", {}, ["column_1", "a"]),
        ("land,2019,2020\nx,1,2\ny,3,4\n", {}, ["land", "2019", "2020"]),
        ("1,2.5\n3,4.5\n", {"header_line": 0}, ["column_1", "column_2"]),
        ("a,a,a_2\n1,2,3\n4,5,6\n", {}, ["a", "a_2_", "a_2"]),
        ("a,b,c\n1,2\n3,4,5\n", {"short_rows": "pad"}, ["a", "b", "c"]),
        ("only\n1\n2\n", {}, ["only"]),
    ],
)
def test_column_names(read, content, settings, names):
    frame = read(content, **settings).frame
    assert (list(frame), len(frame)) == (names, 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seperator": ";"}, "Did you mean 'separator'"),
        ({"header_line": "four"}, "whole number"),
        ({"footer_rows": 10**30}, "whole number"),
        ({"date_order": "dym"}, "one of 'dmy'"),
        ({"types": {"price": "float"}}, "must be number, date, text"),
        ({"types": {"prize": "text"}}, "Did you mean 'price'"),
        ({"encoding": "klingon"}, "read.encoding"),
    ],
)
def test_a_wrong_setting_is_named(read, settings, message):
    with pytest.raises(BadInputError, match=message):
        read(CLEAN, **settings)


CELL = st.text('ab1 ,;\t|"\né東', max_size=6).map(lambda text: "x" + text)


@hypothesis_settings(max_examples=60)
@given(st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_cells_come_back_as_any_csv_writer_wrote_them(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("p", "q", "r"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    frame = cells.read_cells(path, ReadOptions()).frame
    assert list(frame.itertuples(index=False, name=None)) == rows


@hypothesis_settings(max_examples=150)
@given(st.text('019a.,;-/:" \n\n\r\0e%(', max_size=40))
def test_any_text_gives_a_table_or_a_message(read, content):
    try:
        frame = read(content).frame
    except BadInputError as error:
        assert str(error).endswith(".")
    else:
        assert frame.columns.is_unique
        assert len(frame) > 0
