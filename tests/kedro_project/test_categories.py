import io
import warnings

import pandas as pd
import pytest

from tabular.model.categories import NewCategoryWarning, as_in_training
from tabular.model.features import as_labels


def matched(cells, known):
    column = pd.read_csv(io.StringIO("\n".join(["kind", *cells])))["kind"]
    return as_in_training(as_labels(column), known).tolist()


def test_codes_that_pandas_made_numbers_of_are_matched_back():
    with warnings.catch_warnings(action="error"):
        assert matched(["020", "120"], ["020", "120", "030"]) == ["020", "120"]


def test_letter_case_and_other_words_for_yes_and_no_are_matched():
    assert matched(["STONE", "Y", "0"], ["Stone", "yes", "no"]) == ["Stone", "yes", "no"]


def test_a_word_that_pandas_took_for_a_gap_is_matched_back():
    with pytest.warns(NewCategoryWarning, match="None"):
        assert matched(["None", "Stone"], ["None", "Stone"]) == ["None", "Stone"]


@pytest.mark.parametrize(("cell", "known"), [("Glass", ["Stone"]), ("7", ["x", "07", "007"])])
def test_what_cannot_be_matched_is_warned_of(cell, known):
    with pytest.warns(NewCategoryWarning, match=cell):
        assert matched([cell, known[0]], known)[0] == cell
