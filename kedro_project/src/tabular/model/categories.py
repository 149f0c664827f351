"""Matches the categories of new rows with those of training, however the rows were read."""

import warnings

import pandas as pd

from scalelab.kit import BadInputError, count, fold, listing, quote

# `pd.read_csv` takes these for missing values, and training took them for words.
_LOST_BY_PANDAS = ("None", "NA", "N/A", "n/a", "null", "NULL", "nan", "NaN", "#N/A", "<NA>")
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y"), "1.0"),
    **dict.fromkeys(("false", "f", "no", "n"), "0.0"),
}


class NewCategoryWarning(UserWarning):
    """The model treats these as it does the rare categories of training."""


def as_in_training(
    labels: "pd.Series[str]", known: list[str], by_pandas: bool = True
) -> "pd.Series[str]":
    """20 is the code 020, 1 is True, and a gap left by pandas is None, if training had that."""
    spellings = pd.Series(known, [*map(_normal_form, known)], dtype=object)
    spelt = spellings[~spellings.index.duplicated(keep=False)]
    new = labels[labels.notna() & ~labels.isin(known)].unique()
    labels = labels.replace(
        {each: spelt[_normal_form(each)] for each in new if _normal_form(each) in spelt}
    )
    lost = [word for word in _LOST_BY_PANDAS if word in known]
    if by_pandas and len(lost) == 1 and labels.isna().any() and not (labels == lost[0]).any():
        labels = labels.fillna(lost[0])
        message = f"Took the gaps in {quote(labels.name)} for {quote(lost[0])}, as in training."
        warnings.warn(message, NewCategoryWarning, stacklevel=4)
    if not (unseen := labels[labels.notna() & ~labels.isin(known)]).empty:
        if len(unseen) == labels.count():
            raise BadInputError(
                f"{quote(labels.name)} has no value that the model knows: it has "
                f"{listing(unseen.unique(), most=3)}, and training had {listing(known, most=5)}."
            )
        message = (
            f"{quote(labels.name)} has {count(len(unseen), 'value')} that training saw rarely or "
            f"never: {listing(unseen.unique(), most=3)}."
        )
        warnings.warn(message, NewCategoryWarning, stacklevel=4)
    return labels


def _normal_form(label: str) -> str:
    try:
        return str(float(label)) if len(label) < 16 else fold(label)
    except ValueError:
        return _TRUTHS.get(fold(label), fold(label))
