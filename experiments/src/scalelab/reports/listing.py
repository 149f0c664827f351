"""A dataset, variant or trial as the pages filter and sort it."""

import math
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from scalelab.runs.kinds.kind import Part
from scalelab.runs.params import flatten, format_value

_MOST_METRICS = 100


def flat(part: Part) -> Part:
    """Metrics become numbers, and settings text. A series stands as its last value."""
    last = {
        name: value[-1] if isinstance(value, list) and value else value
        for name, value in flatten(part.metrics).items()
    }
    numbers = [(k, v) for k, v in last.items() if _is_number(v)]
    settings = {name: format_value(value) for name, value in flatten(part.settings).items()}
    page = quote(part.page, errors="replace") if part.page else None
    seconds = part.seconds if _is_number(part.seconds) else None
    metrics = dict(numbers[:_MOST_METRICS])
    return Part(str(part.name), metrics, settings, page, str(part.status), seconds)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def named_values(parts: Iterable[Part]) -> list[dict[str, Any]]:
    """For each, all that a filter may ask for."""
    return [{**part.settings, **part.metrics} for part in map(flat, parts)]
