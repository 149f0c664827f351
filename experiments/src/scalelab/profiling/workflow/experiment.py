"""An experiment: a folder whose `experiment.toml` names a script, its sizes and its variants."""

import difflib
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scalelab import workspace
from scalelab.errors import BadInputError
from scalelab.profiling.request import DEFAULT_TIMEOUT, Request, ordered_sizes

SETTINGS_FILE = workspace.EXPERIMENT_FILE
DEFAULT_EXPERIMENT = "dataset_size"

# A list stands for a list of that type.
_VARIANT_KEYS: dict[str, Any] = {
    **dict.fromkeys(("script", "module", "set", "data", "expect"), str),
    **{"args": [str], "allow": [str], "timeout": int, "steps": int, "seconds": int},
    "network": bool,
}
_KEYS: dict[str, Any] = {
    **_VARIANT_KEYS,
    **{"description": str, "requirements": str, "sizes": [int], "variants": dict},
}


@dataclass(frozen=True)
class Experiment:
    folder: Path
    variants: dict[str, Request]
    requirements: str | None


def find_experiment(name: str) -> Path:
    """The folder of an experiment, given its name in the workspace or its path."""
    return workspace.find_experiment(name, "To profile a script, put it after --.")


def load_experiment(folder: Path, sizes: list[int] | None = None) -> Experiment:
    file = folder / SETTINGS_FILE
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        if "kind" in settings:
            raise BadInputError(f"This is no profile experiment. Run `make {settings['kind']}`.")
        _check(settings, _KEYS)
        variants = {}
        for name, own in (settings.get("variants") or {"default": {}}).items():
            if not (re.fullmatch(r"\w[\w.-]*", name) and isinstance(own, dict)):
                raise BadInputError(f"Write [variants.NAME] with a plain word, not {name!r}.")
            _check(own, _VARIANT_KEYS)
            # A variant's own script or module replaces the shared one, of either kind.
            replaced = {"script", "module"} if {"script", "module"} & set(own) else set()
            shared = {key: value for key, value in settings.items() if key not in replaced}
            variants[name] = _request(folder, shared | own, sizes)
    except (BadInputError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BadInputError(f"{file}: {error}") from error
    return Experiment(folder, variants, settings.get("requirements"))


def _check(settings: dict[str, Any], known: dict[str, Any]) -> None:
    for key, value in settings.items():
        if key not in known:
            near = difflib.get_close_matches(key, known, n=1)
            advice = f"Did you mean {near[0]!r}?" if near else f"Use {', '.join(known)}."
            raise BadInputError(f"Unknown key {key!r}. {advice}")
        kind = known[key]
        if isinstance(kind, list):
            if not (isinstance(value, list) and all(type(item) is kind[0] for item in value)):
                raise BadInputError(f"{key} is a list of {kind[0].__name__}, not {value!r}.")
        elif type(value) is not kind:
            raise BadInputError(f"{key} is of type {kind.__name__}, not {value!r}.")


def _request(folder: Path, settings: dict[str, Any], sizes: list[int] | None) -> Request:
    if ("script" in settings) == ("module" in settings):
        raise BadInputError('Name either a script or a module, as in script = "train.py".')
    target = [settings["script"]] if "script" in settings else ["-m", settings["module"]]
    sizes = sizes or ordered_sizes(settings.get("sizes", []))
    takes_flag = bool(sizes) and "set" not in settings and "data" not in settings
    return Request(
        command=[*target, *settings.get("args", ["--size", "{size}"] if takes_flag else [])],
        sizes=sizes,
        cwd=str(folder),
        constant=settings.get("set"),
        data=settings.get("data"),
        expect=settings.get("expect", "auto"),
        allow=settings.get("allow", []),
        timeout=settings.get("timeout", DEFAULT_TIMEOUT),
        steps=settings.get("steps"),
        seconds=settings.get("seconds"),
        network=settings.get("network", False),
    )
