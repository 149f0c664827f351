"""The way round typer gives a command the arguments that typer would."""

import functools
import inspect

import pytest
import typer

from scalelab.cli.pipeline import pipeline
from scalelab.cli.shortcut import plain_options


def test_options_as_make_spells_them():
    words = ["--all", "--jobs=2", "--params=a=1 b=2", "--project=x y", "--data-dir=d", "--json"]
    given, app = {}, typer.Typer()
    app.command()(functools.wraps(pipeline)(lambda **options: given.update(options)))
    app(words, standalone_mode=False)
    call = inspect.signature(pipeline).bind(**plain_options(pipeline, words))
    call.apply_defaults()
    assert call.arguments == given | {"datasets": None}


@pytest.mark.parametrize("word", ["north", "--help", "--jobs=0", "--jobs=x", "--all=1", "--target"])
def test_anything_else_is_left_to_typer(word):
    assert plain_options(pipeline, ["--all", word]) is None
