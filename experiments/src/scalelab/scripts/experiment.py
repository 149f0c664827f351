"""An `experiment.toml` of the kind "run": a script, its arguments and its parameters."""

import difflib
import json
import re
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from scalelab.errors import BadInputError
from scalelab.runs.params import flatten, with_params
from scalelab.validation import validated
from scalelab.workspace import EXPERIMENT_FILE, find_experiment, find_workspace, outside_mirror
from scalelab_env.building import ensure_environment

# `{name}`, or `{name?--flag}` for a switch. `{{name}}` stands for the text `{name}`.
_PLACEHOLDER = re.compile(
    r"\{(\{[\w.-]+\})\}|\{([^\W\d][\w.-]*)(?:\?([^{}]+))?\}|\$SCALELAB_OUTPUT"
)
_OUTPUT = "output"


@dataclass(frozen=True)
class ScriptExperiment:
    folder: str
    """Absolute. The script runs there. The other fields are the keys of `experiment.toml`."""
    script: str | None = None
    module: str | None = None
    args: list[str] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, str] = field(default_factory=dict)
    """For a script that only prints its figures: a pattern for each, with one group."""
    data: list[str] = field(default_factory=list)
    varies: list[str] = field(default_factory=list)
    """Metrics and files that differ from run to run, such as times."""
    requirements: str | None = None
    timeout: float | None = None
    network: bool = False
    """Whether `make reproduce` lets it reach real servers, as a real run always may."""
    description: str = ""

    @property
    def name(self) -> str:
        return Path(self.folder).name

    def command(self, overrides: Mapping[str, Any], output: Path) -> list[str]:
        """Python's arguments."""
        self.check_used(overrides)
        values = {_OUTPUT: str(output), **flatten(with_params(self.params, overrides))}
        target = [self.script] if self.script else ["-m", str(self.module)]
        return [*target, *(word for arg in self.args for word in _fill(arg, values, output))]

    def check_used(self, keys: Mapping[str, Any]) -> None:
        """A parameter that never reaches the script would be recorded as if it had."""
        for key in keys.keys() - _placeholders(self.args):
            raise BadInputError(
                f"PARAMS: {key} would change nothing, since `args` in "
                f"{Path(self.folder, EXPERIMENT_FILE)} has no {{{key}}}."
            )


def load_script_experiment(name: str) -> ScriptExperiment:
    """By its name in the workspace, or by its path."""
    folder = find_experiment(name).resolve()
    file = folder / EXPERIMENT_FILE
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        if (kind := settings.pop("kind", "profile")) != "run":
            other = f", or use `make {kind}`" if kind in ("profile", "resolver") else ""
            raise BadInputError(f'To run it as a plain script, write kind = "run"{other}.')
        _check_keys(settings)
        plain = json.loads(json.dumps(settings, default=str))  # TOML has dates, and a record none
        experiment = validated(plain | {"folder": str(folder)}, ScriptExperiment)
        _check(experiment)
    except (BadInputError, ValueError, OSError) as error:
        raise BadInputError(f"{file}: {error}") from error
    return experiment


def interpreter_for(experiment: ScriptExperiment) -> Path:
    """That of its pinned environment, which is built if need be."""
    if not experiment.requirements:
        return Path(sys.executable)
    if not (workspace := find_workspace()):
        raise BadInputError(
            f"requirements = {experiment.requirements!r} needs a workspace: scalelab new DIR."
        )
    return ensure_environment(outside_mirror(workspace), experiment.requirements)


def _check_keys(settings: dict[str, Any]) -> None:
    known = [each.name for each in fields(ScriptExperiment)[1:]]
    for key in settings.keys() - known:
        near = difflib.get_close_matches(key, known, n=1)
        advice = f"Did you mean {near[0]!r}?" if near else f"Use {', '.join(known)}."
        raise BadInputError(f"Unknown key {key!r}. {advice}")
    if "args" not in settings and "params.args" in flatten(settings):
        raise BadInputError("Move `args` above [params]: below it, it is a parameter.")


def _check(experiment: ScriptExperiment) -> None:
    if bool(experiment.script) == bool(experiment.module):
        raise BadInputError('Name either a script or a module, as in script = "train.py".')
    if experiment.timeout is not None and not experiment.timeout > 0:
        raise BadInputError("timeout should be more than 0 seconds.")
    for name in filter(None, [experiment.script, *experiment.data]):
        if not Path(experiment.folder, name).exists():
            raise BadInputError(f"There is no {name} in {experiment.folder}.")
    known = [*flatten(experiment.params), _OUTPUT]
    for name in sorted(_placeholders(experiment.args).difference(known)):
        near = difflib.get_close_matches(name, known, n=1)
        advice = f"Did you mean {{{near[0]}}}?" if near else "Give it a value there."
        raise BadInputError(f"`args` has {{{name}}}, which is not in [params]. {advice}")
    for name, pattern in experiment.metrics.items():
        try:
            if re.compile(pattern).groups != 1:
                raise re.error("it needs one pair of brackets, round the number")
        except re.error as error:
            raise BadInputError(f"The pattern of the metric {name}: {error}.") from error


def _placeholders(args: list[str]) -> set[str]:
    return {found[2] for arg in args for found in _PLACEHOLDER.finditer(arg) if found[2]}


def _fill(arg: str, values: Mapping[str, Any], output: Path) -> list[str]:
    """A placeholder that is the whole argument may give none, or several."""

    def text(found: re.Match[str]) -> str:
        escaped, name, switch = found.groups()
        if not name:
            return escaped or str(output)
        return (switch if values[name] else "") if switch else _as_argument(values[name])

    for _, name, switch in _PLACEHOLDER.findall(arg):
        if switch and str(values[name]).lower() == "false" and values[name]:
            raise BadInputError(
                f'{name}="false" is text, and would turn {switch} on. Drop the quotes.'
            )
    if (whole := _PLACEHOLDER.fullmatch(arg)) and whole[2]:
        if whole[3] and not values[whole[2]]:
            return []
        if not whole[3] and isinstance(values[whole[2]], list):
            return [_as_argument(member) for member in values[whole[2]]]
    return [_PLACEHOLDER.sub(text, arg)]


def _as_argument(value: Any) -> str:
    return json.dumps(value, separators=(",", ":")) if isinstance(value, list) else str(value)
