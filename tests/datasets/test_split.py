import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scalelab.datasets.names import find_datasets
from scalelab.datasets.settings import load_settings
from scalelab.datasets.split.cut import split_dataset
from scalelab.datasets.split.source import Source
from scalelab.errors import BadInputError
from scalelab.tables.reader import read_table

SALES = """Sales of the shop

day;shop;zip;amount
02/03/2023;north;007;1.234
31/12/2023;south;120;2,50
01/01/2024;north;450;10
15/06/2024;NA;450;
;south;450;20
"""


def put(data_dir, table=SALES, dataset_settings="target: amount\n", name="x"):
    folder = data_dir / "01_raw" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "data.csv").write_text(table, "utf-8")
    (folder / "dataset.yml").write_text(dataset_settings, "utf-8")
    return folder


def sizes(cut):
    return {group.dataset: group.rows for group in cut.groups}


def read_dataset(folder):
    return read_table(folder / "data.csv", **load_settings(folder)["read"]).frame


@pytest.fixture
def raw(tmp_path):
    return put(tmp_path).parent


@pytest.mark.parametrize(
    ("how", "expected", "left_out"),
    [
        ({"by": "SHOP"}, {"x_north": 2, "x_south": 2}, [7]),
        ({"by": "zip"}, {"x_007": 1, "x_120": 1, "x_450": 3}, []),
        ({"by": "day", "every": "year"}, {"x_2023": 2, "x_2024": 2}, [8]),
        (
            {"by": "day", "every": "week"},
            {"x_2023-W09": 1, "x_2023-W52": 1, "x_2024-W01": 1, "x_2024-W24": 1},
            [8],
        ),
        (
            {"by": "day", "edges": ["2023-06", "2024", "inf"]},
            {"x_2023-06_to_2024": 1, "x_from_2024": 2},
            [4, 8],
        ),
        (
            {"by": "amount", "edges": ["0", "1", "10", "20"]},
            {"x_0_to_1": 0, "x_1_to_10": 1, "x_10_to_20": 1},
            [4, 7, 8],
        ),
    ],
)
def test_every_row_is_in_a_group_or_accounted_for(raw, how, expected, left_out):
    cut = split_dataset(raw.parent, "x", **how)
    assert sizes(cut) == expected
    assert sorted(line for lines in cut.left_out.values() for line in lines) == left_out
    assert set(find_datasets(raw.parent)) == {"x", *filter(expected.get, expected)}


def test_named_groups_may_overlap(tmp_path):
    groups = (
        "groups:\n"
        "  no: {shop: [north, south], day: {below: 2024-01-01}}\n"
        "  007: {amount: {from: 10}}\n"
    )
    put(tmp_path, dataset_settings=groups)
    cut = split_dataset(tmp_path, "x")
    assert sizes(cut) == {"x_no": 2, "x_007": 3}
    assert list(cut.left_out.values()) == [[7]]
    assert "groups" not in load_settings(tmp_path / "01_raw/x_no")


def test_a_named_group_takes_values_as_the_file_spells_them(tmp_path):
    put(tmp_path, "paid,n\nTRUE,1\nFALSE,2\nTRUE,3\n", "groups: {paid: {paid: TRUE}}")
    assert sizes(split_dataset(tmp_path, "x")) == {"x_paid": 2}


def test_a_group_keeps_its_cells_and_reads_as_it_did_in_the_source(raw):
    split_dataset(raw.parent, "x", by="shop")
    assert (raw / "x_south/data.csv").read_text().splitlines()[1] == '31/12/2023,south,120,"2,50"'
    assert load_settings(raw / "x_north")["target"] == "amount"
    # Alone, these rows would not show that the day comes first, or that the point groups digits.
    first = read_dataset(raw / "x_north").iloc[0].tolist()
    assert first == [pd.Timestamp("2023-03-02"), "north", "007", 1234]
    assert read_dataset(raw / "x_south")["zip"].tolist() == ["120", "450"]
    assert (raw / "x/data.csv").read_text() == SALES


def test_the_first_records_read_as_they_did_in_the_source(raw):
    source = Source(raw / "x")
    source.write_part(source.rows.head(1), raw / "one")
    assert read_dataset(raw / "one")["amount"].tolist() == [1234]
    assert len(source.rows) == 5


def test_cutting_again_replaces_only_its_own_untouched_groups(raw):
    data_dir = raw.parent
    split_dataset(data_dir, "x", by="zip")
    (raw / "x_007/dataset.yml").write_text("target: shop\n")
    shutil.copytree(raw / "x_120", raw / "x_copy")
    put(data_dir, "mine\n1\n", name="x_north")

    cut = split_dataset(data_dir, "x", by="shop")
    assert [group.outcome for group in cut.groups] == ["foreign", "written"]
    assert (cut.removed, cut.kept) == (["x_120", "x_450"], ["x_007"])
    assert sorted(path.name for path in raw.iterdir()) == [
        "x",
        "x_007",
        "x_copy",
        "x_north",
        "x_south",
    ]
    assert (raw / "x_north/data.csv").read_text() == "mine\n1\n"

    outcomes = [group.outcome for group in split_dataset(data_dir, "x", by="zip").groups]
    assert outcomes == ["edited", "written", "written"]
    assert (raw / "x_007/dataset.yml").read_text() == "target: shop\n"


def test_only_a_group_whose_rows_changed_is_written_again(raw):
    split_dataset(raw.parent, "x", by="shop")
    put(raw.parent, SALES + "01/07/2024;south;450;5\n")
    cut = split_dataset(raw.parent, "x", by="shop")
    assert [group.outcome for group in cut.groups] == ["unchanged", "written"]
    assert len(read_dataset(raw / "x_south")) == 3


def test_any_value_gives_a_name_of_its_own_inside_the_raw_layer(tmp_path):
    values = ["../up", "a/b", "a-b", "Rain", "rain", "${x}", "東京 2024", "o'neil", "長" * 99]
    put(tmp_path, "key,n\n" + "".join(f"{value},1\n" for value in values))
    names = list(sizes(split_dataset(tmp_path, "x", by="key")))
    assert len({name.casefold() for name in names}) == len(values)
    assert {"x_東京 2024", "x_o'neil"} < set(names) < set(find_datasets(tmp_path))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({}, "BY"),
        ({"by": "shpo"}, "Did you mean 'shop'"),
        ({"by": "amount", "edges": ["5", "1"]}, "must rise"),
        ({"by": "amount", "edges": ["5"]}, "-inf,5,inf"),
        ({"by": "amount", "edges": ["1", "nan"]}, "holds numbers"),
        ({"by": "amount", "edges": ["5000", "6000"]}, "No row falls in any group"),
        ({"by": "day", "edges": ["2023", "soon"]}, "holds dates"),
        ({"by": "shop", "edges": ["a", "z"]}, "holds text"),
        ({"by": "amount", "every": "year"}, "needs dates"),
        ({"by": "day", "every": "yaer"}, "Did you mean 'year'"),
        ({"by": "day", "every": "year", "edges": ["1", "2"]}, "not both"),
    ],
)
def test_a_cut_that_cannot_be_made_changes_nothing(raw, how, message):
    split_dataset(raw.parent, "x", by="shop")
    with pytest.raises(BadInputError, match=message):
        split_dataset(raw.parent, "x", **how)
    assert find_datasets(raw.parent) == ["x", "x_north", "x_south"]


def test_too_many_groups_are_refused(tmp_path):
    put(tmp_path, "key\n" + "\n".join(map(str, range(1001))))
    with pytest.raises(BadInputError, match="limit is 1,000"):
        split_dataset(tmp_path, "x", by="key")


NUMBERS = st.integers(-5, 5)


@settings(max_examples=25)
@given(st.lists(NUMBERS, max_size=12), st.lists(NUMBERS, min_size=2, unique=True).map(sorted))
def test_edges_are_half_open_and_lose_no_row(tmp_path_factory, values, edges):
    values = [*values, edges[0], edges[-1]]
    data_dir = tmp_path_factory.mktemp("edges")
    put(data_dir, "v\n" + "\n".join(map(str, values)))
    cut = split_dataset(data_dir, "x", by="v", edges=list(map(str, edges)))
    for group, low, high in zip(cut.groups, edges, edges[1:], strict=False):
        found = read_dataset(data_dir / "01_raw" / group.dataset)["v"] if group.rows else []
        assert list(found) == [value for value in values if low <= value < high]
    assert sum(sizes(cut).values()) + sum(map(len, cut.left_out.values())) == len(values)
