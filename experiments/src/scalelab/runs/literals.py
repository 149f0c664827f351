"""The values in a settings file, each with its place in the text, so that one can be replaced."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

SETTINGS_SUFFIXES = (".yml", ".yaml", ".toml", ".json")

_TOML_TOKEN = re.compile(
    r"""(?sx) \#[^\n]* | (?P<literal> \"{3}(?:\\.|[^\\])*?\"{3,5} | '{3}.*?'{3,5}
        | "(?:\\.|[^"\\\n])*" | '[^'\n]*' | (?<=[=\ ])\d+(?=\ *(?:[,}\]\#\r\n]|$)) )"""
)
# YAML refuses these, and a file in another encoding is full of them.
_UNPRINTABLE = re.compile("[^\t\n\r\x20-\x7e\xa0-\u2027\u202a-\ud7ff\ue000-\U0010ffff]")
_ANCHOR_OR_TAG = re.compile(r"(?:[&!]\S*\s+)*")

Keys = tuple[str | int, ...]


class Literal(NamedTuple):
    keys: Keys
    """The keys and positions that lead to it."""
    value: str
    start: int
    end: int


def literals_in(name: str, text: str) -> list[Literal]:
    """Each under every key that leads to it. Raises ValueError if the text cannot be parsed."""
    try:
        return [*(_in_toml(text) if name.endswith(".toml") else _in_yaml(text))]
    except RecursionError as error:
        raise ValueError(name) from error


def replaced(text: str, changes: dict[tuple[int, int], str]) -> str:
    for (start, end), new in sorted(changes.items(), reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _in_yaml(text: str) -> Iterator[Literal]:
    """JSON too. It is parsed from a text of the same length."""
    import yaml  # Slow to import.

    def below(node: yaml.Node, keys: Keys) -> Iterator[Literal]:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                yield from below(value, (*keys, str(key.value)))
        elif isinstance(node, yaml.SequenceNode):
            for position, value in enumerate(node.value):
                yield from below(value, (*keys, position))
        else:
            written = text[node.start_mark.index : node.end_mark.index].rstrip()
            start = node.start_mark.index + len(next(_ANCHOR_OR_TAG.finditer(written))[0])
            yield Literal(keys, node.value, start, node.start_mark.index + len(written))

    try:
        readable = _UNPRINTABLE.sub("?", text).replace("\t", " ")
        for document in yaml.compose_all(readable, yaml.SafeLoader):
            yield from below(document, ())
    except yaml.YAMLError as error:
        raise ValueError(error) from error


def _in_toml(text: str) -> Iterator[Literal]:
    """The parser tells no places, so it gets each literal's number in place of that literal."""
    tokens = [token for token in _TOML_TOKEN.finditer(text) if token["literal"]]
    numbered = replaced(text, {token.span(): f'"#{at}"' for at, token in enumerate(tokens)})

    def value_of(mark: str) -> str:
        return str(tomllib.loads(f"a={tokens[int(mark[1:])][0]}")["a"]) if mark[0] == "#" else mark

    def below(value: Any, keys: Keys) -> Iterator[Literal]:
        if isinstance(value, dict):
            for key, member in value.items():
                yield from below(member, (*keys, value_of(key)))
        elif isinstance(value, list):
            for position, member in enumerate(value):
                yield from below(member, (*keys, position))
        elif isinstance(value, str):
            yield Literal(keys, value_of(value), *tokens[int(value[1:])].span())

    return below(tomllib.loads(numbered.removeprefix("\ufeff")), ())
