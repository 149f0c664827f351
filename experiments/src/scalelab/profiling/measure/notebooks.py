"""Joins a notebook's cells into one script, line for line, and maps its lines back."""

import ast
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scalelab.errors import BadInputError

# These only time or hide what they run, and their code must stay the user's own to be blamed.
_WRAPPING = ("time", "timeit", "prun", "capture", "memit")
# These set up the notebook's surroundings.
_IDLE = ("matplotlib", "load_ext", "reload_ext", "autoreload", "config", "tensorboard")
_INSTALLERS = r"pip[\d.]*|pipx|pipenv|poetry|pdm|uv|pixi|conda|(?:micro)?mamba|setup\.py|npm"
_INSTALLERS += "|apt|apt-get|dpkg|yum|dnf|apk|brew"
# One command of a shell's line. It may begin with `sudo`, a variable, a path or `python -m`.
_INSTALLING = re.compile(
    rf"""(?<![^;&|\n])[ \t]*(?:(?:sudo|env|time|yes|-\S+|\w+=\S*|\S*python\S*|"?\{{\S+\}}"?)\s+)*
    \S*?(?<![\w.-])(?:{_INSTALLERS})\s+(?!run\b|exec\b)
    (?:"[^"]*"|'[^']*'|\\\n|[<>]&|&>|[^;&|\n])*""",
    re.VERBOSE,
)
_SHELLS = ("bash", "sh", "script", "system", "sx")
_MAGIC = re.compile(r"(\s*)((?:[\w.]+\s*,\s*)*[\w.]+\s*=\s*)?(%|!)(?!=)(\S*)\s*(.*)")


@dataclass
class Notebook:
    file: Path
    script: str
    places: list[tuple[int, int]]
    """For each line of the script, its cell and its line there. Cells of any type count, from 1."""

    def relocate(self, value: Any, script_name: str, name: str) -> Any:
        """A part of a record, with the notebook's places for those of the joined script."""
        if isinstance(value, list):
            return [self.relocate(member, script_name, name) for member in value]
        if isinstance(value, str):
            names = "|".join(map(re.escape, (script_name, Path(script_name).name)))
            return re.sub(rf"(?:{names}):(\d+)", lambda m: self._in_words(name, int(m[1])), value)
        if not isinstance(value, dict):
            return value
        moved = {
            name if key == script_name else self.relocate(key, script_name, name): self.relocate(
                member, script_name, name
            )
            for key, member in value.items()
        }
        if value.get("file") == script_name:
            cell, line = self.places[value["line"] - 1]
            moved |= {"file": name, "cell": cell, "line": line, "script_line": value["line"]}
        return moved

    def in_script(self, place: str, script: str) -> str:
        """`study.ipynb:CELL:LINE` as a place in the joined script. Others stay as they are."""
        name, *numbers = place.rsplit(":", 2)
        if Path(name).name != self.file.name:
            return place
        spelt = ["{}:{}".format(*each) for each in self.places]
        if ":".join(numbers) not in spelt:
            raise BadInputError(f"--allow: {place} is no CELL:LINE of the notebook's code.")
        return f"{script}:{spelt.index(':'.join(numbers)) + 1}"

    def _in_words(self, name: str, line: int) -> str:
        return "{}:{}:{}".format(name, *self.places[min(line, len(self.places)) - 1])


def read_notebook(file: Path) -> Notebook:
    try:
        cells = json.loads(file.read_bytes())["cells"]
        sources = ["".join(cell["source"]) if cell["cell_type"] == "code" else "" for cell in cells]
    except (ValueError, KeyError, TypeError) as error:
        raise BadInputError(f"{file} is not a notebook of format 4: {error!r}.") from error
    lines, places = [], []
    for number, source in enumerate(sources, 1):
        python = _as_python(source) if source.strip() else []
        lines += python
        places += [(number, line) for line in range(1, len(python) + 1)]
    return Notebook(file, "\n".join(lines) + "\n", places or [(1, 1)])


def without_installing(commands: str) -> str:
    """The guard would keep it from the real environment, but each run would fail or wait for it."""
    return _INSTALLING.sub(" true ", commands)


def _as_python(source: str) -> list[str]:
    lines = source.replace("\r\n", "\n").split("\n")
    first = next(at for at, line in enumerate(lines) if line.strip())
    if magic := re.fullmatch(r"\s*%%(\w+)\s*(.*)", lines[first]):
        if magic[1] not in _WRAPPING:
            body = "\n".join(lines[first + 1 :])
            body = without_installing(body) if magic[1] in _SHELLS else body
            return [f"get_ipython().run_cell_magic({magic[1]!r}, {magic[2]!r}, {body!r})"]
        lines[first] = ""
    # Only a line that Python rejects is a magic: one in a string, or `% 2` in brackets, is not.
    for _ in range(len(lines)):
        try:
            ast.parse("\n".join(lines))
            break
        except SyntaxError as error:
            at = min((error.lineno or 1), len(lines)) - 1
            while _MAGIC.match(lines[at]) and lines[at].endswith("\\") and any(lines[at + 1 :]):
                more = next(later for later in range(at + 1, len(lines)) if lines[later])
                lines[at], lines[more] = f"{lines[at][:-1]} {lines[more]}", ""
            if (python := _line_as_python(lines[at])) == lines[at]:
                break
            lines[at] = python
    return lines


def _line_as_python(line: str) -> str:
    if help_request := re.fullmatch(r"(\s*)(\?+[\w.]+|[\w.]+\?+)\s*", line):
        return f"{help_request[1]}None"
    if not (magic := _MAGIC.fullmatch(line)):
        return line
    indent, target, mark, name, rest = magic.groups("")
    if name in _IDLE or (mark == "%" and re.fullmatch(_INSTALLERS, name)):
        return f"{indent}{target}None"
    if mark == "!" or name in ("system", "sx"):
        command = without_installing(f"{name.lstrip('!')} {rest}" if mark == "!" else rest)
        return f"{indent}{target}__shell__({command!r}, {bool(target)})"
    if name in _WRAPPING:
        return indent + target + re.sub(r"^(-[nrp] ?\d+\s+|-[a-z]\s+)*", "", rest)
    if name == "cd":
        return f"{indent}__import__('os').chdir({rest!r})"
    if name == "env" and (setting := re.fullmatch(r"(\w+)[= ]\s*(.*)", rest)):
        return f"{indent}__import__('os').environ[{setting[1]!r}] = {setting[2]!r}"
    return f"{indent}{target}get_ipython().run_line_magic({name!r}, {rest!r})"
