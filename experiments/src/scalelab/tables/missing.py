"""How people write that a value is missing."""

# In any column, spelt exactly so: `Na` and `None` are real categories.
MISSING_TEXT = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"})

# In a column of numbers or dates, in any letter case.
BLANK_VALUES = frozenset(
    {word.lower() for word in MISSING_TEXT}
    | {"n.a.", "none", "nat", r"\n", "-", "--", "–", "—", "?", ".", "..", "..."}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
    | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}
)
