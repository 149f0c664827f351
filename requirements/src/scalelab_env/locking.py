"""Compiling locks. The inputs of one environment are resolved together, so its locks agree."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scalelab_env.conflicts import explain_conflict
from scalelab_env.environment import Environment, find_environment
from scalelab_env.inputs import Inputs, read_inputs
from scalelab_env.interpreters import RUNNING, Python, locate
from scalelab_env.lockfile import Lock, Pin, read_lock, render_lock
from scalelab_env.messages import EnvError, EnvInputError, say
from scalelab_env.toolbox import Toolbox, ToolError
from scalelab_env.torch_build import read_torch_inputs
from scalelab_env.wheels import write_wheel

OLDEST_PYTHON = "3.11"

_COMPILE = (
    *("compile", "--verbose", "--generate-hashes", "--allow-unsafe", "--strip-extras"),
    *("--no-emit-options", "--no-header", "--annotation-style=line", "--max-rounds=200"),
)


def compile_locks(
    tools: Toolbox, environment: Environment, upgrade: Sequence[str] = ()
) -> dict[Path, Lock]:
    """The environment's new locks. Pins stay where they are unless they must, or may, move."""
    say(f"Resolving {', '.join(path.name for path in environment.input_files)}")
    inputs = read_inputs(*environment.input_files)
    pins = _resolve(tools, environment, inputs, upgrade)
    locks = {}
    for input_file in environment.input_files:
        own = read_inputs(input_file).requirements
        lock = Lock(_reachable(pins, {line.name for line in own if not line.is_constraint}))
        if "torch" in lock.versions() and not inputs.own_torch:
            lock.pins = [pin for pin in lock.pins if pin.name != "torch"]
            lock.torch = str(read_torch_inputs(environment.requirements))
        lock.inputs = {line.text: lock.answer(line.name) for line in own}
        for line in own:
            if lock.inputs[line.text] == "nothing" and not line.is_constraint:
                say(f"{line.origin}: {line.name} is left out, as its marker does not apply here.")
        locks[input_file.with_suffix(".txt")] = lock
    return locks


def save_lock(path: Path, lock: Lock) -> list[str]:
    """Replace the lock in one step, and return what moved."""
    before = read_lock(path).versions() if path.is_file() else {}
    after = lock.versions()
    text = render_lock(lock, path.with_suffix(".in").name)
    if not path.is_file() or path.read_text(encoding="utf-8") != text:
        draft = path.with_name(f".{path.name}.new")
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    return [
        f"{path.name}: {name} {_move(before.get(name), after.get(name))}"
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
    ]


def _move(before: str | None, after: str | None) -> str:
    if before and after:
        return f"{before} -> {after}"
    return f"{after} added" if after else f"{before} removed"


def _resolve(
    tools: Toolbox, environment: Environment, inputs: Inputs, upgrade: Sequence[str]
) -> list[Pin]:
    blame = list(inputs.requirements)
    constraints = [line.text.removeprefix("-c ") for line in blame if line.is_constraint]
    asked = [line.text for line in blame if not line.is_constraint]
    options = [f"--upgrade-package={package}" for package in upgrade]
    if not inputs.own_torch:
        torch = read_torch_inputs(environment.requirements)
        # A stand-in with torch's version and needs and no code, so that none is downloaded.
        write_wheel(tools.scratch, "torch", torch.build, torch.needs)
        constraints.append(f"torch=={torch.build}")
        blame.append(torch.pin)
    # An option line adds to the user's pip settings, where `--find-links` as a flag replaces them.
    stand_in = f"--find-links {tools.scratch.as_uri()}"
    tools.write("constraints.in", constraints)
    source = tools.write("asked.in", [*inputs.options, stand_in, "-c constraints.in", *asked])
    result = tools.write("resolved.txt", _starting_pins(environment, inputs))
    try:
        command = (*_COMPILE, *options, f"--output-file={result.name}", source.name)
        tools.pip_tools("resolve the requirements", *command, on=_oldest_python())
    except ToolError as error:
        if explanation := explain_conflict(error.output, blame):
            raise EnvError(explanation) from None
        raise
    try:
        return read_lock(result).pins
    except EnvInputError:
        raise EnvError("A dependency is given by URL, which a lock may not hold.") from None


def _starting_pins(environment: Environment, inputs: Inputs) -> list[Pin]:
    """The present pins: pip-compile keeps each one that still fits, and its hashes."""
    pins = environment.own_pins()
    if not pins and any("/runtime.in:" in line.origin for line in inputs.requirements):
        # An environment that extends the runtime starts from the runtime's versions.
        pins = find_environment(environment.workspace).own_pins()
    return list({pin.name: pin for pin in pins}.values())


def _oldest_python() -> Python:
    """What is resolved on the oldest Python installs on the newer ones, but not the reverse."""
    if RUNNING.version == OLDEST_PYTHON:
        return RUNNING
    if oldest := locate(OLDEST_PYTHON):
        return oldest
    say(
        f"There is no Python {OLDEST_PYTHON} on the PATH or among pyenv's versions, so this lock "
        f"may hold only for Python {RUNNING.version} and later."
    )
    return RUNNING


def _reachable(pins: list[Pin], roots: set[str]) -> list[Pin]:
    """The pins of `roots` and of all that they depend on."""
    names = set(roots)
    while more := {pin.name for pin in pins if names.intersection(pin.via)} - names:
        names |= more
    return [
        replace(pin, via=tuple(sorted(names.intersection(pin.via))))
        for pin in pins
        if pin.name in names
    ]
