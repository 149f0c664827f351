import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scalelab.datasets.layout import PLACEHOLDER, Layout, discover, incomplete_folders
from scalelab.datasets.names import check_name, name_problem, raw_folder
from scalelab.datasets.project import find_project
from scalelab.errors import BadInputError


@pytest.mark.parametrize("name", ["", " ", "..", "../x", "/x", "a\\b", "${x}", "a\nb", "x" * 300])
def test_refused_names(name):
    with pytest.raises(BadInputError, match="cannot be a dataset's name"):
        check_name(name)


@given(st.text("./\\ a~\0$東", max_size=6).filter(lambda name: not name_problem(name)))
def test_an_accepted_name_is_one_folder_inside_the_raw_layer(name):
    folder = Path(os.path.normpath(raw_folder(Path("/data"), name)))
    assert folder.parts == ("/", "data", "01_raw", name)


def test_datasets_are_found_where_the_catalog_reads_them(new_shops):
    data = new_shops.root / "data [2024]"
    for path in ("a/a.csv", "b*/b*.csv", "c/other.csv", ".d/.d.csv", "README"):
        (data / path).parent.mkdir(parents=True, exist_ok=True)
        (data / path).touch()
    project = find_project(new_shops.root, data)
    layout = Layout([f"{PLACEHOLDER}/{PLACEHOLDER}.csv", "README"], [])
    assert discover(project, layout) == ["a", "b*"]
    assert incomplete_folders(project, layout) == [data / "c/c.csv"]
