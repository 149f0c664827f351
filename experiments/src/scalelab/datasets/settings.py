"""A dataset's `dataset.yml`, and how it overrides a project's parameters."""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from scalelab.datasets.names import SETTINGS_FILE
from scalelab.errors import BadInputError
from scalelab.tables.options import ReadOptions
from scalelab.tables.wording import quote, suggest

# These describe the file. Every other key overrides a parameter.
FILE_KEYS = ("read", "groups")
# These hold names of columns or cell values, where `no` and `007` are no boolean or number.
TEXT_KEYS = ("target", "drop", "task", "holdout_by", "holdout_groups", *FILE_KEYS)


class _TextLoader(yaml.SafeLoader):
    """Reads every scalar as the text that was typed, and an empty one as None."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in ("", "~") else node.value
        return super().construct_object(node, deep)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        uses = Counter(str(key.value) for key, _ in node.value)
        if repeated := [key for key, times in uses.items() if times > 1]:
            raise yaml.YAMLError(f"{quote(repeated[0])} is set twice")
        return super().construct_mapping(node, deep)


def load_settings(folder: Path, *, any_encoding: bool = True) -> dict[str, Any]:
    """The settings of the dataset in `folder`; empty if it has no settings file.

    Without `any_encoding` it takes what YAML does, UTF-8 or UTF-16, and needs no detector.
    """
    path = folder / SETTINGS_FILE
    if not path.exists():
        if (misnamed := path.with_suffix(".yaml")).exists():
            raise BadInputError(f"Rename {misnamed} to {SETTINGS_FILE}, or it has no effect.")
        return {}
    text: str | bytes
    if any_encoding:
        from scalelab.tables.decoding import read_text

        text, _ = read_text(path)
    else:
        text = path.read_bytes()
    try:
        as_text, typed = yaml.load(text, _TextLoader) or {}, yaml.safe_load(text) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise BadInputError(f"{path} is not valid YAML: {_describe(error)}.") from error
    if not isinstance(as_text, dict):
        raise BadInputError(f"{path} must hold settings, one a line, such as `target: price`.")
    return {
        key: value if key in TEXT_KEYS and typed[key] is not None else typed.get(key)
        for key, value in as_text.items()
    }


def _describe(error: Exception) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return (
            f"line {error.problem_mark.line + 1}: {error.problem}. "
            'Punctuation such as "," or "%d" needs quotes'
        )
    return str(error)


def dump_settings(settings: Mapping[str, Any]) -> str:
    return yaml.safe_dump(dict(settings), allow_unicode=True, sort_keys=False)


def read_options(settings: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions.from_settings(settings.get("read"))


def check_overrides(
    given: Mapping[str, Any], defaults: Mapping[str, Any], source: str, prefix: str = ""
) -> dict[str, Any]:
    """`given`, with each value in the type of its default. An unknown key is an error."""
    checked = {}
    for key, value in given.items():
        name = f"{prefix}{key}"
        if key not in defaults:
            hint = _hint(str(key), defaults)
            raise BadInputError(f"{source} has the unknown key {quote(name)}. {hint}")
        default = defaults[key]
        if isinstance(default, Mapping) and default and isinstance(value, Mapping):
            checked[key] = check_overrides(value, default, source, f"{name}.")
        elif value is not None or not isinstance(default, Mapping | list | int | float):
            checked[key] = _like(default, value, f"{source}: {name}")
    return checked


def _hint(key: str, defaults: Mapping[str, Any]) -> str:
    for section, inner in defaults.items():
        if isinstance(inner, Mapping) and key in inner:
            return f"It belongs under {quote(section)}."
    return suggest(key, map(str, defaults))


def _like(default: object, value: Any, setting: str) -> Any:
    if isinstance(default, list):
        return value if isinstance(value, list) else [value]
    if isinstance(default, Mapping) and not isinstance(value, Mapping):
        raise BadInputError(f"{setting} must hold settings, not {quote(value)}.")
    if type(default) in (int, float) and type(value) is not int:
        try:
            number = float(str(value))  # YAML reads 1e-3 as text
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise BadInputError(f"{setting} must be a number, not {quote(value)}.")
        return int(number) if type(default) is int and number.is_integer() else number
    return value
