"""Imports run one way, as docs/architecture.md draws them. Those inside functions count too."""

import ast
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

REPO = Path(__file__).parents[1]
RECORDER = "scalelab.profiling.recorder"
# These import torch only once they hold a tensor.
AFTER_TORCH = (f"{RECORDER}.sampling.values", f"{RECORDER}.heap.tensors")
# These import the library of the format, or of the magic, that the script itself uses, or memray.
BORROWING = (f"{RECORDER}.cutting", f"{RECORDER}.notebook", f"{RECORDER}.heap.native")

# Each part, with the parts that it may import. `tabular` is the example Kedro project.
BASICS = {"atomic", "errors", "inputs", "validation", "workspace", "scalelab_env"}
RECORDS = {"runs", "reports", *BASICS}
MAY_IMPORT = {
    "cli": {
        "profiling",
        "guard",
        "datasets",
        "scalelab_resolver",
        "scaffold",
        "scripts",
        "sweeps",
        "tables",
        *RECORDS,
    },
    "tabular": {"kit"},
    "kit": {"datasets", "tables", "reports", "atomic", "errors"},
    "profiling": {"recorder", "guard", *RECORDS},
    "datasets": {"tables", *RECORDS},
    "sweeps": {"datasets", "scripts", "tables", *RECORDS},
    "scalelab_resolver": RECORDS,
    "scripts": RECORDS,
    "reports": {"runs", "tables", "atomic", "errors"},
    "runs": {"tables", *BASICS},
    "scaffold": BASICS,
    "tables": {"errors", "validation"},
    "atomic": set(),
    "inputs": set(),
    "validation": set(),
    "errors": set(),
    "workspace": {"errors"},
    "recorder": {"guard"},
    "guard": {"errors"},
    "scalelab_env": set(),
}
EXTRAS = {
    *("chardet", "dask", "distributed", "kedro", "kedro_datasets"),
    *("numpy", "openpyxl", "pandas", "pyarrow", "sklearn", "torch"),
}


def module_name(file, source):
    return ".".join(file.relative_to(source).with_suffix("").parts).removesuffix(".__init__")


FILES = {
    module_name(file, source): file
    for source in (*REPO.glob("*/src"), *REPO.glob("experiments/*/src"))
    for file in source.glob("*/**/*.py")
}


def imports_of(module):
    file = FILES[module]
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            members = (f"{origin}.{alias.name}" for alias in node.names)
            yield from (member if member in FILES else origin for member in members)


def part_of(module):
    """A part of ours, or a library's name."""
    if module.startswith(RECORDER):
        return "recorder"
    if module in ("scalelab", "scalelab.__main__"):
        return "cli"
    return module.removeprefix("scalelab.").partition(".")[0]


IMPORTS = [(module, imported) for module in FILES for imported in sorted(set(imports_of(module)))]


def imports_from(part):
    return [(module, imported) for module, imported in IMPORTS if part_of(module) == part]


def test_every_part_has_a_place_and_the_places_form_no_circle():
    assert set(map(part_of, FILES)) == set(TopologicalSorter(MAY_IMPORT).static_order())


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_part_imports_only_those_below_it(part):
    forbidden = MAY_IMPORT.keys() - MAY_IMPORT[part] - {part}
    assert [pair for pair in imports_from(part) if part_of(pair[1]) in forbidden] == []


def test_profiling_and_datasets_stay_apart():
    assert "datasets" not in MAY_IMPORT["profiling"]
    assert MAY_IMPORT["datasets"].isdisjoint({"profiling", "recorder"})


def test_no_module_comes_back_to_itself():
    graph = {module: FILES.keys() & imports_of(module) for module in FILES}
    assert set(TopologicalSorter(graph).static_order()) == set(FILES)


@pytest.mark.parametrize("part", ["recorder", "scalelab_env"])
def test_what_runs_outside_our_environment_needs_only_the_standard_library(part):
    outside = [
        (module, imported)
        for module, imported in imports_from(part)
        if part_of(imported) not in {part, *MAY_IMPORT[part], *sys.stdlib_module_names}
        and not (
            module.startswith((f"{RECORDER}.torch", *AFTER_TORCH)) and part_of(imported) == "torch"
        )
        and not module.startswith(BORROWING)
    ]
    assert outside == []


def test_what_the_recorder_takes_of_the_guard_needs_nothing_else_of_ours():
    reached = [imported for _, imported in imports_from("recorder") if part_of(imported) == "guard"]
    for module in reached:
        reached += {each for each in imports_of(module) if each in FILES} - {*reached}
    needed = {part_of(imported) for module in reached for imported in imports_of(module)}
    assert needed - sys.stdlib_module_names == {"guard"}


@pytest.mark.parametrize(
    "part",
    ["guard", "cli", "profiling", "scalelab_resolver", "reports", "runs", "scaffold", "sweeps"],
)
def test_the_base_install_names_no_library_of_an_extra(part):
    assert [pair for pair in imports_from(part) if part_of(pair[1]) in EXTRAS] == []


STAGES = ["recorder", "model", "judge", "measure", "workflow", "watch"]


def test_the_profilers_stages_import_only_earlier_ones():
    def stage(module):
        name = module.removeprefix("scalelab.profiling.").partition(".")[0]
        return STAGES.index(name) if name in STAGES else None

    pairs = [(stage(module), stage(imported), module, imported) for module, imported in IMPORTS]
    assert [pair[2:] for pair in pairs if None not in pair and pair[0] < pair[1]] == []
