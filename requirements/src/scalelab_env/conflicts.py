"""Turning pip's account of a failed resolution into who needs what, and the line to change."""

import re
from collections import defaultdict

from scalelab_env.inputs import Requirement, package_of

# With the heading, two lines of progress and make's own last word, the whole is ten lines.
_MOST_LINES = 6
_MOST_CHANGES = 3
_NAME = r"[\w.-]+"


def explain_conflict(output: str, requirements: list[Requirement]) -> str | None:
    """A few lines from the output of `pip-compile -v`; None if it failed otherwise."""
    # pip-compile tries again after dropping each old pin that is in the way: the last try counts.
    last_try = re.split(r"ROUND \d+", output)[-1]
    needs = re.findall(rf"^\s+({_NAME})(?:\[.*\])? (\S+) depends on (.+)$", last_try, re.MULTILINE)
    requested = re.findall(r"The user requested (?:\(constraint\) )?(.+)", last_try)
    absent = re.findall(r"satisfies the requirement (\S+) .*?from versions: (.*)\)", last_try)
    if needs or requested:
        heading = "The requirements conflict, so no lock was changed:"
        causes = [f"the .in files ask for {text}" for text in requested]
        involved = [package_of(text) for text in requested]
        for need, (first, *others) in _parties(needs):
            shared = f", like {len(others)} more" if others else ""
            causes.append(f"{first} needs {need}{shared}")
            involved += [package_of(party) for party in (first, *others)]
    elif absent and "WARNING: Retrying" not in last_try:
        heading = "A requirement cannot be met, so no lock was changed:"
        text, versions = absent[-1]
        causes = [f"nothing satisfies {text}: {_on_offer(versions)}"]
        involved = [package_of(text)]
    else:
        return None
    changes = _lines_that_bring_in(involved, _parents(output), requirements)[:_MOST_CHANGES]
    return "\n".join(
        [heading]
        + [f"  {cause}" for cause in causes[: _MOST_LINES - len(changes)]]
        + [f"{'Or change' if at else 'Change'} {line}" for at, line in enumerate(changes)]
    )


def _parties(needs: list[tuple[str, str, str]]) -> list[tuple[str, list[str]]]:
    """Each need with those who have it. One that few share is likelier the odd one, and leads."""
    # pip lists every version that it tried, newest first.
    newest: dict[tuple[str, str], tuple[str, str]] = {}
    for name, version, need in needs:
        newest.setdefault((name, package_of(need)), (need, f"{name} {version}"))
    parties: dict[str, list[str]] = defaultdict(list)
    for need, party in newest.values():
        parties[need].append(party)
    return sorted(parties.items(), key=lambda entry: len(entry[1]))


def _on_offer(versions: str) -> str:
    if versions == "none":
        return "the index has no such package for this Python and platform"
    return f"the newest versions are {', '.join(versions.split(', ')[-3:])}"


def _parents(output: str) -> dict[str, set[str]]:
    """For each package, all that pip went through to reach it: "Collecting c (from b->a)"."""
    parents: dict[str, set[str]] = defaultdict(set)
    pattern = r"(?:Collecting|Processing|satisfies the requirement) (.+?) \(from (.+?)->-r "
    for found, chain in re.findall(pattern, output):
        is_file = "/" in found
        package = package_of(found.rpartition("/")[2].partition("-")[0] if is_file else found)
        parents[package] |= {package_of(link) for link in chain.split("->")}
    # pip gives only the nearest parent of a requirement that nothing satisfies.
    for found, parent in re.findall(rf"satisfies the requirement (\S+) \(from ({_NAME})\)", output):
        parents[package_of(found)] |= {package_of(parent), *parents[package_of(parent)]}
    return parents


def _lines_that_bring_in(
    packages: list[str], parents: dict[str, set[str]], requirements: list[Requirement]
) -> list[str]:
    asked = {requirement.name for requirement in requirements}
    names = [
        name
        for package in packages
        for name in ([package] if package in asked else sorted(parents[package]))
    ]
    lines = [line for name in names for line in requirements if line.name == name]
    # A line that limits the version is the likelier one to be wrong.
    lines.sort(key=lambda line: line.text == line.name)
    return list(dict.fromkeys(f"{line.origin}: {line.text}" for line in lines))
