"""CSV files are opened in spreadsheets, which run a cell that looks like a formula."""

import pandas as pd

from scalelab.tables.reader import kind_of

# After + - or @, only a call or a link can do harm: `-5 to 0` and `+44 20` stay as they are.
_FORMULA = r"(?s)^(=.|[-+@].*(?:[A-Za-z]\s*\(|[|!]))"


def formulas_as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before each name and cell that a spreadsheet would run."""
    safe = frame.copy(deep=False)
    for name, values in frame.items():
        if kind_of(values) == "text":
            safe[name] = values.astype("str").str.replace(_FORMULA, r"'\1", regex=True)
    return safe.set_axis(
        frame.columns.astype("str").str.replace(_FORMULA, r"'\1", regex=True), axis=1
    )
