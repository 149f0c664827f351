"""What a sweep's record says of its trials, taken together."""

from dataclasses import dataclass
from typing import Any, Literal

from scalelab.validation import validated

TRIALS_FILE = "trials.csv"

Verdict = Literal["clear", "within_noise", "no_spread", "one_seed", "only_setting"]


@dataclass
class Setting:
    """One combination of the swept values other than seeds."""

    params: dict[str, Any]
    scores: list[float]
    trials: list[int]
    """The number of the trial behind each score."""
    missing: int
    """Trials that failed or gave no score."""
    mean: float | None = None
    spread: float | None = None
    """The standard deviation over seeds."""
    is_close: bool = False
    """Whether the best setting's lead over this one is within the noise."""
    tested: float | None = None
    """Its mean on other rows than those of `scores`, which had no part in the choice."""


@dataclass
class Ranking:
    dataset: str
    metric: str
    settings: list[Setting]
    """The best first."""
    verdict: Verdict | None = None
    """None if no trial gave a score."""
    lead: float | None = None
    """Over the second, as a mean over the seeds that both have."""
    margin: float | None = None
    """Half the width of that lead's 95% interval."""


@dataclass
class Summary:
    metric: str | None
    goal: Literal["max", "min"]
    is_goal_assumed: bool
    seed_keys: list[str]
    rankings: list[Ranking]


def summary_of(record: dict[str, Any]) -> Summary:
    return validated(record["summary"], Summary)
