"""Parameters in three layers: `parameters.yml`, the dataset's `dataset.yml`, then `--params`."""

from functools import cached_property
from pathlib import Path
from typing import Any

from kedro.config import OmegaConfigLoader

from scalelab.kit import (
    FILE_KEYS,
    SETTINGS_FILE,
    BadInputError,
    check_overrides,
    load_settings,
    raw_folder,
)

# Stored settings may name these, which no longer decide anything.
RETIRED_KEYS = {"training": {"edition": 2}}
# A stored `parameters.yml` may lack these.
LATER_KEYS = {"holdout": "auto", "holdout_groups": None}


class DatasetConfigLoader(OmegaConfigLoader):
    @cached_property
    def dataset(self) -> str:
        return self._location("dataset")

    @cached_property
    def data_dir(self) -> Path:
        # As in the catalog, a relative path starts at the project.
        return Path(__file__).parents[2] / self._location("data_dir")

    def _location(self, key: str) -> str:
        value = self.runtime_params.get(key, self._globals[key])
        if not isinstance(value, str):
            raise BadInputError(f"YAML read the {key} as {value!r}, not as text. Put it in quotes.")
        return value

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key == "parameters" and key not in self.data:
            self[key] = self._layered_parameters()
        return super().__getitem__(key)

    def _layered_parameters(self) -> dict[str, Any]:
        defaults = self._project_parameters()
        defaults |= {key: value for key, value in LATER_KEYS.items() if key not in defaults}
        settings = load_settings(raw_folder(self.data_dir, self.dataset))
        known_in_file = dict.fromkeys(FILE_KEYS) | _merge(RETIRED_KEYS, defaults)
        from_file = check_overrides(settings, known_in_file, SETTINGS_FILE)
        known_at_runtime = dict.fromkeys(self._globals) | defaults
        from_command = check_overrides(self.runtime_params, known_at_runtime, "--params")
        # Merged outside OmegaConf, which would take `${` in a column's name for a template.
        merged = _merge(_merge(defaults, from_file), from_command)
        return {key: merged[key] for key in defaults} | {"dataset": self.dataset}

    def _project_parameters(self) -> dict[str, Any]:
        """`parameters.yml` without the runtime parameters, which Kedro would add unchecked."""
        given = self.runtime_params
        self.runtime_params = {key: given[key] for key in self._globals if key in given}
        try:
            parameters = super().__getitem__("parameters")
            return {
                key: value for key, value in parameters.items() if key not in self.runtime_params
            }
        finally:
            self.runtime_params = given


def _merge(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = base | overrides
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge(base[key], value)
    return merged
