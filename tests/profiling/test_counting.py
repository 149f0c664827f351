"""Counters change nothing that a program computes, and count each statement exactly."""

import ast
import pickle
from collections import Counter
from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scalelab.profiling.model.recording import Measurement
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.loading import _with_counters
from scalelab.profiling.recorder.recording import Process, Site
from scalelab.profiling.recorder.sampling.values import text_of
from scalelab.profiling.recorder.steps.counters import Counters
from scalelab.profiling.recorder.steps.instrument import Instrumenter

SIMPLE = [
    "x = (x * 7 + 3) % 11",
    "x += sum([v * x for v in range(x) if v % 2]) % 5",
    "x = max(map(lambda v: v - x, range(3))) % 9",
    "x = (\n    x + 1\n) % 13",
]
COMPOUND = [
    "if x % 2:\n{}",
    "if x > 4:\n{}\nelif x > 2:\n{}\nelse:\n{}",
    "for _ in range(x % 4):\n{}\n    if x % 3 == 0:\n        continue\n{}",
    "for _ in range(3):\n{}\n    if x == 5:\n        break\nelse:\n{}",
    "try:\n{}\nexcept ValueError:\n{}\nfinally:\n{}",
    "with open(os.devnull):\n{}",
    "match x % 2:\n    case 0:\n        x += 1\n    case _:\n        x += 2",
    "def f(x):\n    'A docstring.'\n{}\n    return x + 1\nx = f(x) + f(2) + len(f.__doc__)",
    "def g(x):\n{}\n    yield x * 2\nx = sum(g(x)) % 17",
]


def filled(template, blocks):
    return template.format(*("    " + block.replace("\n", "\n    ") for block in blocks))


programs = st.recursive(
    st.lists(st.sampled_from(SIMPLE), min_size=1, max_size=2).map("\n".join),
    lambda inner: st.one_of(
        st.builds(filled, st.sampled_from(COMPOUND), st.tuples(inner, inner, inner)),
        st.lists(inner, min_size=2, max_size=2).map("\n".join),
    ),
    max_leaves=9,
)


class Marker(ast.NodeTransformer):
    """The reference: a call before every statement."""

    def visit(self, node):
        self.generic_visit(node)
        if not isinstance(node, ast.stmt) or isinstance(getattr(node, "value", None), ast.Constant):
            return node
        return [ast.parse(f"seen.update([{node.lineno}])").body[0], node]


def instrumented(source, can_retire):
    instrumenter, counters = Instrumenter(can_retire), Counters()
    code = compile(instrumenter.module(ast.parse(source)), "job.py", "exec")
    sites = [counters.add(Site(kind, "job.py", *lines)) for kind, *lines in instrumenter.sites]
    return _with_counters(code, sites), counters


@settings(max_examples=150)
@given(programs, st.booleans())
def test_any_program_computes_the_same_and_is_counted_exactly(program, can_retire):
    source = f"import os\nx = int(2)\n{program}"
    plain, counted = {"seen": Counter()}, {}
    exec(compile(Marker().visit(ast.parse(source)), "job.py", "exec"), plain)
    code, counters = instrumented(source, can_retire)
    exec(code, counted)
    assert counted["x"] == plain["x"]
    process = Process(True, [], [c.site for c in counters.all], [c.value for c in counters.all])
    run, sources = Measurement(1, "time", [process]), Sources({"job.py": source}, may_read=False)
    assert {
        line: run.executions(sources.statement("job.py", line)) for line in plain["seen"]
    } == plain["seen"]


@pytest.mark.parametrize(
    ("source", "trips"),
    [
        ("x = [v for v in range(9) if v % 2]", 9),
        ("x = {v: w for v in range(4) for w in range(3)}", 4),
        ("x = next(v for v in range(99) if v == 6)", 7),
        ("x = sorted(range(5), key=lambda v: -v)", 5),
        (
            "import asyncio\nasync def some():\n    yield 1\n    yield 2\n"
            "async def all_of():\n    return [v async for v in some()]\nx = asyncio.run(all_of())",
            2,
        ),
    ],
)
def test_a_comprehension_counts_only_the_items_that_it_takes(source, trips):
    plain, counted = {}, {}
    code, counters = instrumented(source, can_retire=False)
    exec(source, plain)
    exec(code, counted)
    assert counted["x"] == plain["x"]
    assert [counter.value for counter in counters.all if counter.site.kind == "each"] == [trips]


@pytest.mark.parametrize("can_retire", [False, True])
def test_a_function_can_be_sent_to_another_process_by_value(can_retire):
    import cloudpickle

    names = {"__name__": "__main__"}
    exec(instrumented("def f(n):\n    return sum(v for v in range(n)) + 1", can_retire)[0], names)
    assert pickle.loads(cloudpickle.dumps(names["f"]))(4) == 7


def test_a_path_that_is_still_being_made_can_be_looked_at():
    assert text_of(object.__new__(PurePosixPath)) is None
    assert text_of(PurePosixPath("a/b.csv")) == "a/b.csv"
