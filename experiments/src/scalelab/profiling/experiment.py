"""The released path of `workflow.experiment`."""

from scalelab.profiling.workflow.experiment import (
    DEFAULT_EXPERIMENT,
    SETTINGS_FILE,
    Experiment,
    find_experiment,
    load_experiment,
)

__all__ = [
    "DEFAULT_EXPERIMENT",
    "SETTINGS_FILE",
    "Experiment",
    "find_experiment",
    "load_experiment",
]
