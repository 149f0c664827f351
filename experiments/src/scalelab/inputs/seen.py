"""What a piece of work looked at. Its result holds for as long as all of that is as it was.

This is the one test of whether a node, a dataset or a script's trial is current.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from scalelab.inputs.digests import combined, digest_or_blank
from scalelab.inputs.frozen import Frozen
from scalelab.inputs.versions import listing_of, version_of
from scalelab.inputs.watching import ALL_VARIABLES

UNKNOWN = "unknown"
"""In place of the digest of a file that changed before it could be read for one."""

# These say which shell or terminal the command came from, or are our own.
_PASSING = {
    *("_", "COLORTERM", "COLUMNS", "DISPLAY", "LINES", "MAKEFLAGS", "MAKELEVEL", "MAKEOVERRIDES"),
    *("MFLAGS", "OLDPWD", "PATH", "PWD", "SHLVL", "STY", "TEMP", "TERM", "TMP", "TMPDIR"),
}
_PASSING_PREFIXES = ("MAKE_TERM", "SCALELAB_", "SSH_", "TERM_", "TMUX", "XDG_")


@dataclass(frozen=True)
class World:
    """Where the work's paths and variables are looked up."""

    folders: Mapping[str, Path]
    """By a label. Paths inside them are spelt from there, so that they can move."""
    frozen: Frozen
    variables: Mapping[str, str]

    def spelling(self, path: str | Path) -> str:
        for label, folder in self.folders.items():
            if (inner := f"{path}/".removeprefix(f"{folder}/")) != f"{path}/":
                return f"{label}:{inner[:-1] or '.'}"
        return str(path)

    def path(self, spelling: str) -> Path:
        label, _, inner = spelling.partition(":")
        return self.folders[label] / inner if label in self.folders else Path(spelling)

    def value(self, kind: str, subject: str) -> str:
        if kind == "variable":
            names = sorted(self.variables) if subject == ALL_VARIABLES else [subject]
            return combined([(n, self.variables.get(n)) for n in names if not is_passing(n)])
        source = self.frozen.source(self.path(subject))
        if kind == "file":
            with suppress(OSError):
                return digest_or_blank(Path(source))
        return listing_of(source) if kind == "folder" else status_value(kind, version_of(source))


def is_passing(variable: str) -> bool:
    return variable in _PASSING or variable.startswith(_PASSING_PREFIXES)


def status_value(kind: str, version: str) -> str:
    size = version.partition(" ")[0]
    return "file" if kind == "path" and size.isdigit() else size


@dataclass
class Seen:
    facts: dict[str, str] = field(default_factory=dict)
    """By "kind subject": a `file`'s digest, a `folder`'s names, what is at a `path`, its `size`,
    or a `variable`'s digest. What is missing has an empty value."""
    written: dict[str, str] = field(default_factory=dict)
    """The paths that it changed, each with the digest of the file that it left, if any."""
    unsteady: list[str] = field(default_factory=list)
    """Subjects that changed as it ran. That may be its own doing, through a native library."""
    doubt: str = ""
    """Why all this may not be enough to go by."""

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(
            other.facts | self.facts,
            self.written | other.written,
            sorted({*self.unsteady, *other.unsteady}),
            self.doubt or other.doubt,
        )

    @property
    def files(self) -> dict[str, str]:
        """Those that it read."""
        facts = self.facts.items()
        known = ((fact, sha256) for fact, sha256 in facts if sha256 not in ("", UNKNOWN))
        return {fact[5:]: sha256 for fact, sha256 in known if fact[:5] == "file "}

    def changed(self, world: World, own: Collection[str] = ()) -> list[str]:
        """The subjects that are now otherwise, but for the `own` paths of other such work."""
        own, found = {*own, *self.written}, dict[str, None]()
        for fact, value in self.facts.items():
            kind, _, subject = fact.partition(" ")
            if subject not in own and differs(kind, subject, value, world, own):
                found[subject] = None
        return [*found]

    def objection(self, world: World, *, is_trial: bool = False) -> str:
        """Why the work must run again, if it must. Trials overwrite each other's files, and what
        was unsteady under one is checked once all have run."""
        changed = self.changed(world, self.unsteady if is_trial else ())
        for subject, sha256 in () if is_trial else self.written.items():
            changed += [subject] if sha256 and world.value("file", subject) != sha256 else []
        return self.doubt or (f"{shown(changed[0])} changed" if changed else "")


def differs(kind: str, subject: str, value: str, world: World, own: Collection[str]) -> bool:
    if (now := world.value(kind, subject)) == value or kind != "folder":
        return now != value
    names = {*now.split("/")} ^ {*value.split("/")}
    return any(name and world.spelling(world.path(subject) / name) not in own for name in names)


def shown(subject: str) -> str:
    if subject == ALL_VARIABLES:
        return "$* (all variables)"
    if os.path.isabs(subject):
        return subject
    return subject.partition(":")[2] or f"${subject}"


def own_doings(trials: Iterable[Seen]) -> set[str]:
    """What trials write, or what changes under every one of them, is no input of their sweep.
    Nor can a variable have changed under it."""
    own, unsteady, steady = set[str](), set[str](), set[str]()
    for seen in trials:
        facts = [fact.split(" ", 1) for fact in seen.facts]
        own.update(seen.written, (subject for kind, subject in facts if kind == "variable"))
        unsteady.update(seen.unsteady)
        steady.update({subject for _, subject in facts}.difference(seen.unsteady))
    return own | (unsteady - steady)
