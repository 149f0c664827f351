"""A run's metrics, found among its outputs whatever they are called."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from scalelab.runs.metric_names import OWN_METRICS
from scalelab.runs.params import flatten

METRICS_FILE = "metrics.json"
SOUNDS_LIKE_METRICS = re.compile("metric|score|eval", re.IGNORECASE)
_MOST_FIGURES = 100
_LARGEST_FILE = 2**20

Figures = dict[str, Any]


def as_figures(value: object) -> Figures:
    """The numbers and words in a small mapping that holds some numbers; otherwise nothing."""
    flat = flatten(value) if isinstance(value, Mapping) and len(value) <= _MOST_FIGURES else {}
    figures: Figures = {}
    for key, member in flat.items():
        if isinstance(member, str | bool):
            figures[key] = member
        elif isinstance(member, Integral):
            figures[key] = int(member)
        elif isinstance(member, Real):
            figures[key] = float(member) if math.isfinite(member) else None
    has_numbers = any(type(member) in (int, float) for member in figures.values())
    return figures if has_numbers and len(flat) <= _MOST_FIGURES else {}


def find_metrics(files: Mapping[str, Path], in_memory: Mapping[str, Figures]) -> Figures:
    """From the outputs that may hold metrics, by entry. A lone `metrics.json` is taken whole."""
    usual = [name for name, file in files.items() if file.name == METRICS_FILE]
    whole = _load(files[usual[0]]) if len(usual) == 1 else None
    found = {name: as_figures(_load(file)) for name, file in files.items()} | dict(in_memory)
    if not isinstance(whole, dict):
        return _merged(found, ())
    others = {
        name: figures
        for name, figures in found.items()
        if name != usual[0]
        and (
            SOUNDS_LIKE_METRICS.search(f"{name} {files.get(name, Path()).name}")
            or not any(isinstance(value, str) for value in figures.values())
        )
    }
    own = _merged(others, whole)
    return whole | own | ({OWN_METRICS: [*own]} if own else {})


def _merged(found: Mapping[str, Figures], taken: Iterable[str]) -> Figures:
    uses = Counter([*taken, *(key for figures in found.values() for key in figures)])
    return {
        key if uses[key] == 1 else f"{name}.{key}": value
        for name, figures in found.items()
        for key, value in figures.items()
    }


def _load(file: Path) -> object:
    import yaml  # Slow to import.

    with suppress(OSError, ValueError, yaml.YAMLError):
        if file.name == METRICS_FILE or file.stat().st_size <= _LARGEST_FILE:
            if file.suffix == ".json":
                return json.loads(file.read_bytes(), parse_constant=lambda _: None)
            if file.suffix in (".yml", ".yaml"):
                return yaml.safe_load(file.read_bytes())
    return None
