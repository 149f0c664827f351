"""What follows from the trials of a run. These are pure functions: no outcome is assumed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from scalelab_resolver.trials import Trial

PUBLISHED = "Wheels as published"
RENAMED = "Wheels renamed"

_OUTCOMES = {
    "sound": "left a sound environment",
    "broken": "exited 0 and left a broken environment",
    "refused": "refused to install",
}

Pair = tuple[Trial, Trial]


def conclude_scenarios(trials: Sequence[Trial]) -> list[str]:
    """For each case, who did what, and whether the resolver is what decided it."""
    cases: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        cases[trial["case"]].append(trial)
    safe = " and ".join(f'"{case}"' for case, own in cases.items() if all(map(_works, own)))
    return [
        *(f"{case}: {_conclude_case(own)}" for case, own in cases.items()),
        f"Safe under every pip: {safe or 'none of these'}.",
    ]


def _conclude_case(trials: Sequence[Trial]) -> str:
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for trial in trials:
        groups[trial["resolver"], trial["outcome"]].append(trial["pip"])
    resolvers = {resolver for resolver, _ in groups}
    outcomes = {outcome for _, outcome in groups}
    if len(outcomes) == 1 and len(resolvers) > 1:
        return f"every pip {_OUTCOMES[outcomes.pop()]}, so the resolver makes no difference here."
    observed = "; ".join(
        f"the {resolver} resolver (pip {', '.join(pips)}) {_OUTCOMES[outcome]}"
        for (resolver, outcome), pips in groups.items()
    )
    if len(groups) > len(resolvers):
        return f"{observed}. Pips with the same resolver disagree, so it is not the only cause."
    return f"{observed}." + (" The resolver decides this case." if len(resolvers) > 1 else "")


def conclude_wheel_tags(trials: Sequence[Trial], reported: Mapping[str, str]) -> list[str]:
    """Whether the report holds, and which of the two controls changes the outcome."""
    by_resolver = [(a, b) for a, b in _same_pip(trials) if a["case"] == b["case"]]
    by_tags = [(a, b) for a, b in _same_pip(trials) if a["resolver"] == b["resolver"]]
    as_reported = {t["pip"]: t for t in reversed(trials) if t["case"] == PUBLISHED}
    old, new = (as_reported.get(reported[key]) for key in ("fails", "works"))
    holds = bool(old and new and not _works(old) and _works(new))
    claim = f"pip {reported['fails']} fails and pip {reported['works']} works"
    sentences = [
        f"The report {'holds' if holds else 'was not reproduced'} here: it says that {claim}.",
        _effect("Switching the resolver alone", by_resolver),
        _effect("Renaming the wheels alone", by_tags),
    ]
    if holds and by_resolver and by_tags:
        causes = {
            (False, True): "So the wheel tags explain the failure, and the resolver does not.",
            (True, False): "So the resolver explains the failure, and the wheel tags do not.",
            (True, True): "So the resolver and the wheel tags both play a part.",
            (False, False): "So neither the resolver nor the wheel tags explain the failure.",
        }
        sentences.append(causes[bool(_changed(by_resolver)), bool(_changed(by_tags))])
    return sentences


def _works(trial: Trial) -> bool:
    return trial["outcome"] == "sound"


def _same_pip(trials: Sequence[Trial]) -> list[Pair]:
    return [(a, b) for a, b in combinations(trials, 2) if a["pip"] == b["pip"]]


def _changed(pairs: Sequence[Pair]) -> list[str]:
    return [a["pip"] for a, b in pairs if _works(a) != _works(b)]


def _effect(control: str, pairs: Sequence[Pair]) -> str:
    if not pairs:
        return f"{control} was not tried."
    if changed := _changed(pairs):
        return f"{control} changed the outcome under pip {', '.join(changed)}."
    return f"{control} changed nothing (pip {', '.join(a['pip'] for a, _ in pairs)})."
