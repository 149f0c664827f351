"""What two censuses, and a few traced steps, take for a holder."""

import sys
from collections import defaultdict, deque
from functools import partial
from xml.etree.ElementTree import Element, SubElement

import pytest
import torch
from scipy.spatial import KDTree

from scalelab.profiling.recorder.memory.census import Variable, take_census
from scalelab.profiling.recorder.memory.holders import (
    growing_containers,
    growing_instances,
    growing_variables,
    in_level_containers,
)
from scalelab.profiling.recorder.memory.keepers import Keepers
from scalelab.profiling.recorder.memory.weight import Scale


@pytest.mark.parametrize(("is_carried", "kinds"), [(True, ["graph"]), (False, [])])
def test_a_graph_that_is_built_anew_and_longer_is_not_a_kept_one(is_carried, kinds):
    weight, name = torch.ones(3, requires_grad=True), Variable(("job.py", 0), "loss")
    loss = weight * 2
    before, _ = take_census(1, {name: loss})
    roots = {name: (loss if is_carried else weight * 2).sin().cos()}
    suspects = growing_variables(before, take_census(2, roots)[0], roots)
    assert [suspect.holder.kind for suspect in suspects] == kinds


@pytest.mark.parametrize(("is_added", "kind"), [(False, "graph"), (True, "variable")])
def test_an_average_of_weights_keeps_a_graph_and_a_list_of_losses_is_a_list(is_added, kind):
    weight, name = torch.ones(3, requires_grad=True), Variable(("job.py", 0), "average")
    roots = {name: (average := {"w": weight * 2})}
    before, _ = take_census(1, roots)
    average["new" if is_added else "w"] = 0.9 * average["w"] + 0.1 * weight
    [suspect] = growing_variables(before, take_census(2, roots)[0], roots)
    assert suspect.holder.kind == kind


@pytest.mark.parametrize("is_chain", [True, False])
def test_a_librarys_instances_are_suspect_only_as_a_chain(is_chain):
    rows, censuses = [[0]], []
    for step in (1, 101):
        for _ in range(100):
            rows.append(torch.utils.data.Subset(rows[-1 if is_chain else 0], [0]))
        censuses.append(take_census(step, {})[0])
    names = [suspect.holder.name for suspect in growing_instances(*censuses, defaultdict(bool))]
    assert ("Subset" in names) == is_chain


@pytest.mark.parametrize(("make", "is_native"), [(lambda: KDTree([[0]]), True), (dict, False)])
def test_an_extensions_objects_are_known_to_hide_their_weight(make, is_native):
    scale = Scale(1000)
    scale.weigh([make(), torch.ones(3).numpy(), torch.ones(3)])
    assert scale.has_native == is_native


@pytest.mark.parametrize("is_wrapped", [True, False])
def test_a_callable_that_is_wrapped_again_is_a_chain_and_one_that_fills_is_not(is_wrapped):
    name, model = Variable(("job.py", 0), "model"), partial(print, kept := [])
    before, _ = take_census(1, {name: model})
    kept += range(1000, 1100)
    roots = {name: partial(map, model) if is_wrapped else model}
    [suspect] = growing_variables(before, take_census(2, roots)[0], roots)
    assert suspect.holder.is_chain == is_wrapped


def test_a_list_that_no_variable_reaches_is_named_after_its_owner():
    class Logger:
        pass

    vars(logger := Logger())["handlers"] = [0] * 10
    before, _ = take_census(1, {})
    logger.handlers += [bytearray(1000) for _ in range(50)]
    now, containers = take_census(2, {})
    others = containers.keys() - {id(logger.handlers)}
    [suspect] = growing_containers(before, now, containers, {}, others)
    assert suspect.holder.name == "Logger.handlers"


@pytest.mark.parametrize("is_kept", [False, True])
def test_a_value_that_is_only_returned_is_not_kept(is_kept):
    keepers, elsewhere = Keepers(), []

    def batch(keep):
        rows = bytearray(5000)
        keep(rows)
        return rows, 1

    def trace(frame, event, returned):
        keepers.after_statement(frame, (frame.f_lineno,), event == "return", returned)
        return trace

    earlier = sys.gettrace()
    sys.settrace(lambda frame, *rest: trace if frame.f_code is batch.__code__ else None)
    try:
        batch(elsewhere.append if is_kept else len)
    finally:
        sys.settrace(earlier)
    assert [*keepers.kept] == [("rows", (batch.__code__.co_firstlineno + 2,))] * is_kept


def test_an_extensions_own_container_is_counted_and_weighed():
    root = Element("root")
    root.extend(Element("row") for _ in range(50))
    roots = {Variable(("job.py", 0), "root"): root}
    before, _ = take_census(1, roots)
    for row in range(50):
        SubElement(root, "row").text = str(row % 10) * 10_000
    now, containers = take_census(11, roots)
    [suspect] = growing_containers(before, now, containers, roots, containers.keys() - {id(root)})
    assert (suspect.holder.name, suspect.holder.items_per_step) == ("root", 5)
    assert suspect.holder.bytes_per_step == pytest.approx(50_000, rel=0.1)


class Link:
    def __init__(self, earlier):
        self.earlier, self.weights = earlier, bytearray(10_000)


def test_instances_that_refer_to_earlier_ones_are_weighed_one_by_one(monkeypatch):
    monkeypatch.setitem(sys.modules, Link.__module__, sys.modules["json"])
    last, censuses = None, []
    for step in (1, 101):
        for _ in range(100):
            last = Link(last)
        censuses.append(take_census(step, {})[0])
    is_users = defaultdict(bool, {sys.modules["json"].__file__: True})
    [holder] = [s.holder for s in growing_instances(*censuses, is_users) if s.holder.name == "Link"]
    assert holder.bytes_per_step == pytest.approx(10_000, rel=0.1)


@pytest.mark.parametrize(("limit", "is_passing"), [(10, True), (None, False)])
def test_a_full_buffer_is_not_what_keeps_a_value(limit, is_passing):
    recent, value = deque([()] * 10, limit), bytearray(5000)
    lengths, roots = {id(recent): len(recent)}, {Variable(("job.py", 0), "recent"): recent}
    recent.append((value, 1))
    assert in_level_containers(id(value), lengths, roots) is is_passing
