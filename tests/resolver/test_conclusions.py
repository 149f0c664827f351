"""The conclusions must follow the observations, whatever they are."""

import pytest

from scalelab_resolver.conclusions import (
    PUBLISHED,
    RENAMED,
    conclude_scenarios,
    conclude_wheel_tags,
)

REPORTED = {"fails": "old", "works": "new"}


def trial(case, pip, resolver, outcome):
    return {"case": case, "pip": pip, "resolver": resolver, "outcome": outcome}


def tag_trials(*, old="refused", new_with_legacy, old_renamed):
    return [
        trial(PUBLISHED, "old", "legacy", old),
        trial(PUBLISHED, "new", "backtracking", "sound"),
        trial(PUBLISHED, "new", "legacy", new_with_legacy),
        trial(RENAMED, "old", "legacy", old_renamed),
    ]


@pytest.mark.parametrize(
    ("new_with_legacy", "old_renamed", "conclusion"),
    [
        ("sound", "sound", "So the wheel tags explain"),
        ("refused", "refused", "So the resolver explains"),
        ("broken", "sound", "both play a part"),
        ("sound", "refused", "So neither"),
    ],
)
def test_the_cause_is_the_control_that_changes_the_outcome(
    new_with_legacy, old_renamed, conclusion
):
    trials = tag_trials(new_with_legacy=new_with_legacy, old_renamed=old_renamed)
    assert conclusion in conclude_wheel_tags(trials, REPORTED)[-1]


def test_a_failure_that_does_not_happen_is_not_explained():
    trials = tag_trials(old="sound", new_with_legacy="sound", old_renamed="sound")
    text = " ".join(conclude_wheel_tags(trials, REPORTED))
    assert "was not reproduced" in text
    assert "explain" not in text


def test_no_cause_is_named_without_both_controls():
    trials = tag_trials(new_with_legacy="sound", old_renamed="sound")[:3]
    assert conclude_wheel_tags(trials, REPORTED)[-1] == "Renaming the wheels alone was not tried."


@pytest.mark.parametrize(
    ("outcomes", "conclusion", "safe"),
    [
        (("broken", "sound", "sound"), "The resolver decides", "none of these"),
        (("sound", "sound", "sound"), "makes no difference", '"case"'),
        (("broken", "refused", "sound"), "not the only cause", "none of these"),
    ],
)
def test_the_resolver_is_credited_only_when_it_divides_the_outcomes(outcomes, conclusion, safe):
    resolvers = ("legacy", "backtracking", "backtracking")
    trials = [trial("case", *facts) for facts in zip("123", resolvers, outcomes, strict=True)]
    about_the_case, summary = conclude_scenarios(trials)
    assert conclusion in about_the_case
    assert summary == f"Safe under every pip: {safe}."
