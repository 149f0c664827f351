"""Terminal output, and the message for a missing extra."""

from importlib.util import find_spec

from rich.console import Console

from scalelab.errors import BadInputError

# Markup and emoji codes are off, so that users' names, paths and source stay text.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_EXTRAS = {
    "pipeline": ["chardet", "kedro", "pandas", "pyarrow"],
    "train": ["torch"],
    "dask": ["distributed"],
}


def require_extra(extra: str, only: str | None = None) -> None:
    """With `only`, that is the one module of it that is needed."""
    if not all(map(find_spec, [only] if only else _EXTRAS[extra])):
        raise BadInputError(f"This needs the extra `{extra}`: pip install 'scalelab[{extra}]'")
