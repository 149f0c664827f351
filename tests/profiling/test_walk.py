"""Which path each object is weighed on."""

import gc
import sys
import types

import pytest

from scalelab.profiling.recorder.heap.cutting import cut_back
from scalelab.profiling.recorder.heap.walk import Walk
from scalelab.profiling.recorder.ownership import UserFiles
from scalelab.profiling.recorder.recording import GARBAGE, NATIVE

MB = 10**6


class OnlyTheJob(UserFiles):
    def __init__(self):
        pass

    def __missing__(self, name):
        return name == "job.py"


@pytest.fixture
def job(monkeypatch):
    def load(source):
        monkeypatch.setitem(sys.modules, "job", module := types.ModuleType("job"))
        module.__file__ = "job.py"
        exec(compile(source, "job.py", "exec"), vars(module))
        return module

    return load


def heavy(node):
    """The megabytes on each path that has any of its own."""
    found = {"".join(node.path): round(node.bytes / MB)} if node.bytes > MB / 2 else {}
    return found | {k: v for child in node.children.values() for k, v in heavy(child).items()}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a = {n: bytes(10**6) for n in range(3)}; z = [[*a.values()]]", {"job.a[*]": 3}),
        ("import numpy\nviews = [numpy.ones(250_000)[:2] for _ in 'ab']", {"job.views[*].base": 4}),
        (
            "class A:\n    __slots__ = ('x',)\nitems = [A(), A()]\nitems[0].x = bytes(10**6)",
            {"job.items[*].x": 1},
        ),
        (
            "def make():\n    kept = bytes(10**6)\n    yield\nnext(waiting := make())",
            {"job.waiting.kept": 1},
        ),
        (
            "import torch\nwhole = torch.ones(250_000); part = whole[:2]\n"
            "step = torch.ones(500_000, requires_grad=True).exp(); total = step.sum(); del step",
            {"job.whole": 1, "job.total.grad_fn.saved": 4},
        ),
    ],
)
def test_each_byte_is_on_its_first_and_shortest_path(job, source, expected):
    job(source)
    (walk := Walk(OnlyTheJob())).weigh_users()
    assert heavy(walk.top) == expected


@pytest.mark.parametrize(
    "source",
    [
        "class A:\n    @property\n    @functools.cache\n    def p(self): return load()\nA().p",
        "class A:\n    @staticmethod\n    @functools.cache\n    def f(): return load()\nA.f()",
        "class A:\n    @classmethod\n    def f(cls, memo=[load()]): pass",
        "class A:\n    p = property(None, lambda self, value, memo=[load()]: 0)",
        "def f(*, memo=[load()]): pass",
        "add = [load()].append",
        "def make():\n    class A:\n        kept = [load()]\n    class B(A): pass\n"
        "    return B()\nmade = make()",
        "(variable := contextvars.ContextVar('v')).set([load()])",
        "(own := threading.local()).kept = [load()]",
        "(plugin := types.ModuleType('plugin')).kept = [load()]",
        "(text := io.StringIO()).write(load().decode())",
        "(waiting := queue.SimpleQueue()).put(load())",
        "call = functools.partial(print, load())",
        "view = types.MappingProxyType({1: memoryview(load())}).values()",
    ],
)
def test_data_is_reached_wherever_python_can_keep_it(job, source):
    imports = "import contextvars, functools, io, queue, threading, types"
    job(f"{imports}\ndef load(): return bytes(10**7)\n{source}")
    (walk := Walk(OnlyTheJob())).weigh_users()
    [(path, megabytes)] = heavy(walk.top).items()
    assert megabytes == 10, path


def test_none_of_the_scripts_code_is_run(job):
    module = job(
        "calls = []\n"
        "class Touchy(dict):\n"
        "    def __sizeof__(self): calls.append(1); return 0\n"
        "    def __len__(self): calls.append(2); return 0\n"
        "    def __getattribute__(self, name): calls.append(name); raise AttributeError\n"
        "touchy = Touchy(a=bytes(10**6))"
    )
    (walk := Walk(OnlyTheJob())).weigh_users()
    assert (heavy(walk.top), module.calls) == ({"job.touchy['a']": 1}, [])


def test_what_no_root_reaches_is_garbage_unless_native_code_refers_to_it(job):
    gc.disable()
    try:
        module = job(
            "import atexit\n"
            "class Cycle:\n    def __init__(self): self.me, self.load = self, bytes(10**7)\n"
            "class Handed(Cycle):\n    def __call__(self): pass\n"
            "Cycle(); atexit.register(Handed())"
        )
        (walk := Walk(OnlyTheJob())).weigh_users()
        walk.weigh_the_rest()
    finally:
        gc.enable()
    assert heavy(walk.top.children[GARBAGE].children[".Cycle"]) == {f"{GARBAGE}.Cycle.load": 10}
    assert heavy(walk.top.children[NATIVE].children[".Handed"]) == {f"{NATIVE}.Handed.load": 10}
    del module


def test_a_path_leads_back_to_its_objects_which_can_be_cut(job):
    module = job(
        "class Layer:\n    def __init__(self): self.log = [*range(9)]\nnet = [Layer(), Layer()]"
    )
    found = Walk(OnlyTheJob()).find(("job", ".net", "[*]", ".log"))
    assert cut_back(found, kept=4)
    assert [layer.log for layer in module.net] == [[0, 1, 8]] * 2
    assert not cut_back([module.net[0]], kept=0)
    assert not cut_back(found, kept=4), "nothing is left to take out, so a cut proves nothing"
