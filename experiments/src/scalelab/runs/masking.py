"""Keeping secrets out of a run's folder. A secret is known by the name that it is given under."""

import json
import os
import re
from collections.abc import Callable, Mapping
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

from scalelab.errors import BadInputError
from scalelab.runs.literals import SETTINGS_SUFFIXES, Literal, literals_in, replaced
from scalelab_env import redact

MASK = "****"

# A plain `key` is as often a column, `max_tokens` a number, and `pad_token` a part of a vocabulary.
_SECRET_NAME = re.compile(
    r"""(?ix) (?: (?:api|access|secret|private|account|auth|license|wandb|openai)[-_]?keys?
        | (?:^|[-_.])(?:token|pwd) | (?:api|access|auth|refresh|hf)[-_]?tokens?
        | secrets? | pass(?:word|wd|phrase)s? )$"""
)
_VOCABULARY = re.compile(
    r"(?i)(?:^|[-_.])(?:pad|[be]os|unk|mask|sep|cls|start|end|stop|per)[-_]token$"
)
# These only point at a secret, or say that there is none.
_NO_SECRET = re.compile(r"(?i)|null|none|~|true|false|\{[\w.-]+\}|\$\{.*")
_QUOTED = r"""(?:"[^"\n]*"|'[^'\n]*')"""
_NAME = r"(?<![\w.-])(?P<name>[\w.-]++)"
_IN_ARGUMENT = re.compile(
    rf"{_NAME}(?:=|(?<=[a-z]) +(?!-))(?=(?P<value>{_QUOTED}|[^\s&]+))", re.IGNORECASE
)
_COMMENT = re.compile(r"(?m)(?<!\S)#.*")
_ASSIGNED = re.compile(rf"""{_NAME}["']? *[:=] *(?=(?P<value>\S.*?)\s*$)""")
_ASSIGNMENTS, _LARGEST_SETTINGS = (".ini", ".cfg", ".gin", ".env"), 2**16
_WITHHELD = f"# {MASK} Not kept: it cannot be parsed, and may hold a secret.\n"
# Elsewhere in a record a key is the name of a file, a package or a metric.
_SETTINGS_KEYS = ("command", "settings", "params", "parameters")
_MESSAGE_KEYS = ("error", "message", "metrics", "notes", "reasons")
_SHORTEST_SEARCHED = 4
_BLOCK = 2**20


class Secrets:
    """Masks values, and remembers them: a script may well print its own arguments."""

    def __init__(self) -> None:
        self._values: set[str] = set()

    def in_record(self, record: Any) -> Any:
        settings_masked = _under(_SETTINGS_KEYS, record, self.in_value)
        return _under(_MESSAGE_KEYS, settings_masked, self._in_texts)

    def in_value(self, value: Any, name: str = "") -> Any:
        """Settings or arguments, nested in any way."""
        if isinstance(value, Mapping):
            names = {key: _name_under(name, str(key), member) for key, member in value.items()}
            return {key: self.in_value(member, names[key]) for key, member in value.items()}
        if isinstance(value, list | tuple):
            flags = (word if _is_flag(word) else name for word in [name, *value])
            return [
                self.in_value(word, "" if _is_flag(word) else flag)
                for word, flag in zip(value, flags, strict=False)
            ]
        if self._takes(name, value):
            return MASK
        if not isinstance(value, str):
            return value
        if name.endswith(SETTINGS_SUFFIXES):
            return self.in_file(name, value)
        self._values.update(url for url in re.findall(r"://[^\s\"']+", value) if redact(url) != url)
        return redact(self._replace(_IN_ARGUMENT, value))

    def in_file(self, name: str, text: str) -> str:
        """Code keeps all but its URLs' credentials. A settings file stays valid."""
        if name.endswith(_ASSIGNMENTS):
            return redact("".join(self._replace(_ASSIGNED, line) for line in text.splitlines(True)))
        if not name.endswith(SETTINGS_SUFFIXES):
            return redact(text)
        try:
            literals = literals_in(name, text)
        except ValueError:
            words = re.findall(r"[\w.-]+", text.replace("\0", ""))
            return _WITHHELD if any(map(_is_secret_name, words)) else redact(text)
        changes, by_keys = (
            dict[tuple[int, int], str](),
            {each.keys: each.value for each in literals},
        )
        for each in literals:
            if (masked := self.in_value(each.value, _name_of(each, by_keys))) != each.value:
                is_url = masked == redact(each.value)  # That keeps its spelling.
                changes |= {} if is_url else {(each.start, each.end): _quoted(masked)}
        for comment in _COMMENT.finditer(text):
            if not any(each.start <= comment.start() < each.end for each in literals):
                changes[comment.span()] = self._replace(_ASSIGNED, comment[0])
        return redact(replaced(text, changes))

    def in_bytes(self, name: str, content: bytes) -> bytes:
        # The escapes bring a file in any encoding through unchanged.
        text = self.in_file(name, content.decode(errors="surrogateescape"))
        return text.encode(errors="surrogateescape")

    def are_set_in(self, file: Path) -> bool:
        """Whether data is a settings file with a secret. A long JSON file's `token` is a word."""
        is_settings = file.name.endswith((*SETTINGS_SUFFIXES, *_ASSIGNMENTS)) and file.is_file()
        if not is_settings or file.stat().st_size > _LARGEST_SETTINGS:
            return False
        return self.in_bytes(file.name, content := file.read_bytes()) != content

    def in_output(self, text: str) -> str:
        """What a script printed."""
        text = redact(text)
        for value in sorted(self._spellings(), key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", MASK, text)
        return text

    def mask_log(self, log: Path) -> None:
        """A block at a time, since a log may be larger than memory."""
        if not log.is_file():
            return
        copy = log.with_name(f".{log.name}")
        with (
            log.open(encoding="utf-8", errors="surrogateescape", newline="") as lines,
            copy.open("w", encoding="utf-8", errors="surrogateescape", newline="") as masked_lines,
        ):
            while block := lines.readlines(_BLOCK):
                masked_lines.write(self.in_output("".join(block)))
        copy.replace(log)

    def are_in(self, file: Path) -> bool:
        """Whether a file that must stay as it is, such as a checkpoint, holds a known secret."""
        if not (self._values and file.stat().st_size):
            return False
        with file.open("rb") as stream, mmap(stream.fileno(), 0, access=ACCESS_READ) as content:
            return any(content.find(os.fsencode(value)) >= 0 for value in self._spellings())

    def _spellings(self) -> set[str]:
        """Of the known secrets: as they are, and as Python and JSON escape them."""
        escaped = (form(value)[1:-1] for value in self._values for form in (repr, json.dumps))
        return {*self._values, *escaped}

    def _takes(self, name: str, value: Any) -> bool:
        if not _is_secret_name(name):
            return False
        if not isinstance(value, str | int) or _NO_SECRET.fullmatch(str(value)):
            return False
        if len(str(value)) >= _SHORTEST_SEARCHED and value != MASK:
            lines = (line.strip() for line in str(value).splitlines())
            self._values.update(line for line in lines if len(line) >= _SHORTEST_SEARCHED)
        return True

    def _replace(self, pattern: re.Pattern[str], text: str) -> str:
        pieces, done = [], 0
        for found in pattern.finditer(text):
            name, value = found["name"], found["value"]
            is_prose = pattern is _IN_ARGUMENT and found[0].endswith(" ") and not _is_flag(name)
            if found.start() >= done and not is_prose and self._takes(name, value.strip("\"'")):
                pieces += [text[done : found.end()], MASK]
                done = found.end("value")
        return "".join([*pieces, text[done:]])

    def _in_texts(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._in_texts(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self._in_texts(member) for member in value]
        return self.in_output(self.in_value(value)) if isinstance(value, str) else value


def masked(value: Any) -> Any:
    return Secrets().in_value(value)


def is_masked(value: Any) -> bool:
    return MASK in str(value)


def masked_names(settings: Any) -> list[str]:
    """The parameters and flags whose values these recorded settings lack."""
    names: dict[str, None] = {}
    _fill(settings, "", lambda name, value: names.setdefault(name) or value)
    return [*filter(None, names)]


def with_secrets(settings: Any, secrets: Mapping[str, str]) -> Any:
    """Recorded settings, with the values of some of `masked_names` given again."""
    for name in secrets.keys() - (known := masked_names(settings)):
        raise BadInputError(
            f"A run is reproduced with its own parameters. PARAMS only gives again a secret that "
            f"the record masks, and {name} is none: it masks {', '.join(known) or 'nothing'}."
        )
    return _fill(settings, "", secrets.get)


def _fill(value: Any, name: str, find: Callable[[str, str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _fill(member, key, find) for key, member in value.items()}
    if isinstance(value, list):
        flags = (word.lstrip("-") if _is_flag(word) else "" for word in ["", *value])
        return [_fill(word, flag, find) for word, flag in zip(value, flags, strict=False)]
    if not (isinstance(value, str) and is_masked(value)) or name.endswith(SETTINGS_SUFFIXES):
        return value
    if given := re.fullmatch(r"(-*([\w.-]+)=)(.*)", value):
        return given[1] + find(given[2], given[3])
    return find(name, value)


def unmasked(value: Any, files: Mapping[str, str]) -> Any:
    """Recorded settings, with the secrets of each file in them from one of today's, by name."""
    if not isinstance(value, dict):
        return value
    filled = {key: unmasked(member, files) for key, member in value.items()}
    for key in (key for key in value if isinstance(value[key], str) and is_masked(value[key])):
        for text in (text for name, text in files.items() if name.endswith(key)):
            filled[key] = unmasked_file(key, filled[key], text)
    return filled


def unmasked_file(name: str, recorded: str, today: str) -> str:
    if not is_masked(recorded) or Secrets().in_file(name, today) == recorded:
        return today if is_masked(recorded) else recorded
    if not name.endswith(SETTINGS_SUFFIXES):
        originals = {
            Secrets().in_file(name, line): line for line in today.splitlines(keepends=True)
        }
        return "".join(originals.get(line, line) for line in recorded.splitlines(keepends=True))
    try:
        values = {each.keys: each.value for each in literals_in(name, today)}
        hidden = [each for each in literals_in(name, recorded) if is_masked(each.value)]
    except ValueError:
        return recorded
    known = (each for each in hidden if each.keys in values)
    return replaced(recorded, {(e.start, e.end): _quoted(values[e.keys]) for e in known})


def _quoted(text: str) -> str:
    """As YAML, TOML and JSON all read it."""
    return json.dumps(text, ensure_ascii=False)


def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _VOCABULARY.search(name)


def _name_under(outer: str, key: str, value: Any) -> str:
    """In `api_keys: {north: abc}` the section's name counts, but not in `secret: {length: 3}`."""
    return outer if _is_secret_name(outer) and not str(value).isdigit() else key


def _name_of(literal: Literal, by_keys: Mapping[Any, str]) -> str:
    name, (*outer, last) = "", ("", *literal.keys)
    for key in (key for key in literal.keys if isinstance(key, str)):
        name = _name_under(name, key, literal.value)
    flag = by_keys.get((*outer[1:], last - 1), "") if isinstance(last, int) else ""
    if _is_flag(literal.value) or name.endswith(SETTINGS_SUFFIXES):
        return ""
    return flag if _is_flag(flag) else name


def _is_flag(word: Any) -> bool:
    return isinstance(word, str) and bool(re.fullmatch(r"--?[A-Za-z][\w.-]*", word))


def _under(keys: tuple[str, ...], value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {
            key: change(member) if key in keys else _under(keys, member, change)
            for key, member in value.items()
        }
    return [_under(keys, member, change) for member in value] if isinstance(value, list) else value
