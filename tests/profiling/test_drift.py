"""What the order of one run's steps is judged to be."""

import itertools
import json
import random
from dataclasses import replace

import pytest

from scalelab.profiling.detect.leaks import Leak, find_leak
from scalelab.profiling.detect.slowdowns import Slowdown, find_slowdown
from scalelab.profiling.explain.by_steps import assess_steps, slowdowns
from scalelab.profiling.explain.leak_excuses import excuse_for
from scalelab.profiling.explain.leaks import holder_of
from scalelab.profiling.explain.slowdowns import slowdown_finding
from scalelab.profiling.model.recording import Measurement, Recording
from scalelab.profiling.model.source import Sources
from scalelab.profiling.model.tree import Amount, Node, Paths
from scalelab.profiling.recorder.memory.hints import (
    are_steps_level,
    hint_of_growth,
    is_rise_unexplained,
)
from scalelab.profiling.recorder.memory.usage import Usage
from scalelab.profiling.recorder.recording import Frame, Holder, Operand, Process, Site, Stack
from scalelab.profiling.recorder.sampling.operands import Peaks
from scalelab.profiling.recorder.steps.timeline import TimelineWriter
from scalelab.profiling.request import Request

MB = 10**6
SOURCES = Sources({"job.py": "for step in steps:\n    work(batch)\n    rest()"}, may_read=False)
FRAMES = [Frame("job.py", line, "<module>", 1, True) for line in (2, 3)]
PROCESS = Process(True, FRAMES, stacks=[Stack([0], []), Stack([1], [])])
SHAPES = {
    "steady rise": (lambda t: t, True),
    "faster and faster": (lambda t: 0.5 * t + t * t, True),
    "level": (lambda t: 0.5, False),
    "warm-up": (lambda t: min(1, 20 * t), False),
    "fills and levels off": (lambda t: min(t, 0.6), False),
    "one change of phase": (lambda t: t > 0.5, False),
    "saw-tooth": (lambda t: 9 * t % 1, False),
    "five ramps": (lambda t: 5 * t % 1, False),
}


def timeline(
    work=lambda t: 0.01,
    memory=lambda t: 0,
    machine=lambda t: 1,
    steps=400,
    seed=0,
    yardstick=lambda t: 1,
    rest=0.01,
):
    writer, now, noise = TimelineWriter(0, 0, 0.0), 0.0, random.Random(seed)
    for step in range(1, steps + 1):
        for stack, seconds in enumerate([work(step / steps), rest]):
            seconds *= machine(step / steps) * noise.lognormvariate(0, 0.2)
            writer.charge(stack, seconds, seconds, 0, yardstick(step / steps))
            now += seconds
        if writer.is_due(now):
            held = int(200 * MB + memory(step / steps))
            writer.close(step, now, Usage(held, held, 0), is_slowed=False)
    return writer.timeline


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", SHAPES)
def test_only_a_rise_that_goes_on_is_a_leak_or_a_slowdown(name, seed):
    shape, rises = SHAPES[name]
    leak = find_leak(timeline(memory=lambda t: 100 * MB * shape(t), seed=seed))
    slow = timeline(work=lambda t: 0.005 + 0.03 * shape(t), seed=seed)
    slowdown = find_slowdown(PROCESS, slow, Paths(SOURCES))
    assert bool(leak) == rises
    assert bool(slowdown and slowdown.nodes) == rises
    assert not rises or [node.key.line for node in slowdown.nodes] == [2]


@pytest.mark.parametrize("seed", range(5))
def test_a_rise_that_gets_ever_steeper_is_no_change_of_phase(seed):
    slow = timeline(work=lambda t: 0.004 / (1 - 0.98 * t), seed=seed)
    assert [node.key.line for node in find_slowdown(PROCESS, slow, Paths(SOURCES)).nodes] == [2]


def test_a_small_process_does_not_make_a_small_rise_large():
    run = timeline(memory=lambda t: 40 * MB * t - 190 * MB)
    assert find_leak(run).growth < 0.5


def test_a_slowdown_without_a_holder_comes_after_a_leak_that_has_one():
    run = timeline(work=lambda t: 0.005 + 0.03 * t, memory=lambda t: 400 * MB * t)
    holder = Holder("unseen", "part", "", 400, 1, MB, fed_at=FRAMES[1:])
    loop = {"sites": [Site("loop", "job.py", 1, 3)], "counts": [400], "timelines": [run]}
    recording = Recording(
        [Measurement(None, "steps", [replace(PROCESS, holders=[holder], **loop)])]
    )
    findings = assess_steps(recording, Request(["-m", "job"], []), SOURCES).result.findings
    assert [(finding.kind, finding.line) for finding in findings] == [("memory", 3), ("time", 2)]


def test_a_change_of_phase_that_few_samples_blur_is_no_slowdown():
    blurred = [0, 0, 0.3, 0.1, 0.3, 0.5, 1.8, 3.4, 2.1, 2.2, 2.8, 3.3, 3.0, 3.0]
    slow = timeline(work=lambda t: 0.01 * blurred[int(13.3 * t)], steps=4000)
    slowdown = find_slowdown(PROCESS, slow, Paths(SOURCES))
    assert not (slowdown and slowdown.nodes)


def explained(sources=SOURCES, **seen):
    process = replace(PROCESS, **seen)
    slowdown = find_slowdown(process, timeline(work=lambda t: 0.005 + 0.03 * t), Paths(sources))
    return slowdown_finding(slowdown, slowdown.nodes[0], process, sources)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("size", "is_excused"),
    [
        (lambda look, draw: 20 + look + draw.randint(0, 9), True),
        (lambda look, draw: draw.randint(150, 200), False),
        (lambda look, draw: 1000 * (4 + look % 2), False),
    ],
    ids=["sorted by length", "padded at random", "given a column in each step"],
)
def test_only_batches_that_go_on_growing_excuse_a_slowdown(size, is_excused, seed):
    peaks, draw = Peaks(), random.Random(seed)
    *_, growth = (peaks.growth_with(size(look, draw)) for look in range(40))
    batch = Operand("Tensor", [9], rises=20, growth=growth)
    assert (explained(operands={"job.py:1": {"batch": batch}}) is None) == is_excused


@pytest.mark.parametrize(("aliases", "line"), [(["self.stages"], 3), ([], 2)])
def test_a_holder_that_is_read_under_another_name_is_blamed_where_it_is_fed(aliases, line):
    source = "for step in steps:\n    apply(self.stages)\n    BASE.append(stage)"
    holder = Holder("container", "BASE", "list", 400, 1, 50, holds_callables=True)
    holder.fed_at, holder.aliases = FRAMES[1:], aliases
    assert explained(Sources({"job.py": source}, may_read=False), holders=[holder]).line == line


def test_arrays_that_are_joined_from_a_growing_list_are_no_growing_batches():
    source = "for step in steps:\n    sort(both)\n    rows = join(kept)\n    both = rows.T"
    holder = Holder("container", "kept", "list", 400, 1, 50)
    operands = {"job.py:1": {"both": Operand("ndarray", [9], growth=2)}}
    sources = Sources({"job.py": source}, may_read=False)
    assert explained(sources, holders=[holder], operands=operands).evidence.holder == "kept (list)"
    assert explained(sources, operands=operands) is None


def test_a_library_function_that_slows_under_many_lines_leads_to_its_holder():
    source = "for step in steps:\n    bill()\n    feed()\ndef bill():" + "\n    look_up()" * 3
    lines = [Frame("job.py", line, "bill", 4, True) for line in (5, 6, 7)]
    frames = [*FRAMES, *lines, Frame("/lib/chain.py", 9, "look_up", 8, False)]
    process = Process(True, frames, stacks=[Stack([0, at, 5], []) for at in (2, 3, 4)])
    process.holders = [Holder("container", "a.maps", "list", 400, 1, 50, read_by=[5])]
    process.holders[0].fed_at = FRAMES[1:]
    sources, root = Sources({"job.py": source}, may_read=False), Node.root(12)
    for column, stack in itertools.product(range(12), process.stacks):
        root.add(Paths(sources).of(process, stack), column, Amount(column))
    caller = next(node for node in root.walk() if node.key[:3] == ("statement", "job.py", 2))
    assert slowdown_finding(Slowdown([caller], root), caller, process, sources).line == 3


@pytest.mark.parametrize(
    ("work", "suspected"), [(lambda t: 0.002 + 0.04 * t, 30), (lambda t: 0.02, 0)]
)
def test_a_machine_that_changes_speed_neither_hides_a_suspect_nor_makes_one(work, suspected):
    def is_suspected(seed):
        speeds = random.Random(seed).choices([1, 1, 1.6], k=6)
        run = timeline(work=work, machine=lambda t: speeds[int(5.99 * t)], seed=seed)
        slowdown = find_slowdown(PROCESS, run, Paths(SOURCES))
        return bool(slowdown) and 2 in [node.key.line for node in slowdown.nodes + slowdown.faint]

    assert sum(map(is_suspected, range(30))) == suspected


@pytest.mark.parametrize(("handed", "fed_at"), [(990, FRAMES[1:]), (200, [])])
def test_what_grows_deep_inside_is_fed_where_as_much_is_handed_over(handed, fed_at):
    holders = [Holder("variable", "net", "Sequential", 40, 0, 1000)]
    holders.append(Holder("unseen", "mask", "", 40, 1, handed, fed_at=FRAMES[1:]))
    holder = holder_of(Leak("heap", 1000, 0, 1), replace(PROCESS, holders=holders))
    assert (holder.name, holder.fed_at) == ("net", fed_at)


def test_a_leak_is_measured_in_bytes_a_step():
    assert find_leak(timeline(memory=lambda t: 100 * MB * t)).bytes_per_step == pytest.approx(
        MB / 4, rel=0.02
    )


def test_one_jump_does_not_change_the_rate_of_a_leak():
    leak = find_leak(timeline(memory=lambda t: 100 * MB * t + 20 * MB * (t > 0.7)))
    assert leak.bytes_per_step == pytest.approx(MB / 4, rel=0.02)


@pytest.mark.parametrize(
    ("items", "has_callbacks", "rise", "verdict"),
    [
        (1, False, 20, "ok"),
        (1, True, 20, "grows"),
        (1, False, 900, "grows"),
        (30, False, 900, "ok"),
    ],
    ids=["records", "events", "records that outweigh the process", "numbers"],
)
def test_a_few_bytes_a_step_are_a_log_only_if_they_are_plain(items, has_callbacks, rise, verdict):
    leak = Leak("heap", 900, 0, rise / 200)
    holder = Holder("container", "log", "list", 400, items, 900, reaches_callbacks=has_callbacks)
    assert bool(excuse_for(leak, holder, PROCESS, timeline(), SOURCES)) == (verdict == "ok")


@pytest.mark.parametrize(
    ("weighed", "last_fed", "is_leak"),
    [(100_000, 400, True), (100_000, 200, False), (1000, 400, False), (10**7, 400, False)],
)
def test_a_holder_that_weighs_as_much_settles_a_ragged_rise(weighed, last_fed, is_leak):
    run = timeline(memory=lambda t: 40 * MB * min(t, 0.7) + 12 * MB * (t > 0.3))
    holder = Holder("container", "maps", "list", last_fed, 1, weighed)
    assert bool(find_leak(run, [holder])) == is_leak


def test_a_list_that_is_emptied_once_in_the_run_does_not_settle_it():
    run = timeline(memory=lambda t: 100 * MB * (t % 0.55))
    assert find_leak(run, [Holder("container", "epoch", "list", 400, 1, 100_000)]) is None


@pytest.mark.parametrize(("shape", "is_fading"), [(lambda t: t / (t + 0.5), True), (abs, False)])
def test_a_rise_that_fades_is_told_from_a_steady_one(shape, is_fading):
    assert find_leak(timeline(memory=lambda t: 90 * MB * shape(t))).is_fading == is_fading


@pytest.mark.parametrize(("earlier", "is_excused"), [(90, True), (50, False)])
def test_a_rise_has_faded_only_if_its_holder_is_fed_more_slowly(earlier, is_excused):
    holder = Holder("container", "state", "dict", 400, 1, MB, lengths=[(200, earlier), (400, 100)])
    leak = Leak("heap", MB, 0, 0.1, is_fading=True)
    assert bool(excuse_for(leak, holder, PROCESS, timeline(), SOURCES)) == is_excused


@pytest.mark.parametrize(("ends_at", "verdict"), [(0.87, "ok"), (1, "grows")])
def test_a_small_rise_that_nothing_holds_is_a_leak_only_while_it_lasts(ends_at, verdict):
    rise = {"memory": lambda t: 30 * MB * min(t, ends_at) + 1000 * t}
    assert leaking("for step in steps:\n    work()\n    rest()", **rise).verdict == verdict


@pytest.mark.parametrize(
    ("shape", "is_leak"),
    [(lambda t: max(0, t - 0.55), True), (lambda t: t % 0.501, False), (lambda t: t > 0.8, False)],
    ids=["a leak in a later phase", "the second of two ramps", "a late jump"],
)
def test_a_rise_that_begins_late_is_a_leak_if_it_is_steady_and_new(shape, is_leak):
    assert bool(find_leak(timeline(memory=lambda t: 200 * MB * shape(t)))) == is_leak


@pytest.mark.parametrize(("kind", "verdict"), [("cache", "grows"), ("container", "ok")])
def test_an_earlier_loop_may_load_data_but_not_fill_a_cache(kind, verdict):
    first, second = timeline(memory=lambda t: 400 * MB * t), timeline(memory=lambda t: 400 * MB)
    second.site, second.ends_at = 1, first.ends_at + second.ends_at + 1
    seen = {"sites": [Site("loop", "job.py", 1, 3)] * 2, "counts": [400, 400]}
    seen["holders"] = [Holder(kind, "rows", "dict", 400, 1, MB, fed_at=FRAMES[1:])]
    process = replace(PROCESS, timelines=[first, second], **seen)
    recording = Recording([Measurement(None, "steps", [process])])
    result = assess_steps(recording, Request(["-m", "job"], []), SOURCES).result
    assert result.verdict == verdict
    assert any("taken for loading data" in note for note in result.notes) == (verdict == "ok")


def test_a_workers_slowdown_is_given_for_a_step_and_not_for_an_item():
    run = timeline(work=lambda t: 0.005 + 0.03 * t)
    items, steps = (find_slowdown(PROCESS, run, Paths(SOURCES), trips) for trips in (1, 4))
    assert steps.rise(steps.nodes[0]) == pytest.approx(4 * items.rise(items.nodes[0]))


def test_the_holder_that_is_read_nearest_to_the_slow_code_is_blamed():
    library = [
        Frame("/lib/engine.py", 9, "run", 8, False),
        Frame("/lib/log.py", 9, "emit", 8, False),
    ]
    holders = [Holder("container", "a.trades", "list", 400, 1, 90, fed_at=FRAMES[:1], read_by=[2])]
    holders.append(
        Holder("container", "b.handlers", "list", 400, 1, 9, fed_at=FRAMES[1:], read_by=[3])
    )
    stacks = [Stack([0, 2, 3], []), Stack([1], [])]
    finding = explained(frames=FRAMES + library, stacks=stacks, holders=holders)
    assert finding.evidence.holder == "b.handlers (list)"


@pytest.mark.parametrize(("is_alive", "line"), [(True, 3), (False, 2)])
def test_live_objects_explain_a_slow_library_call_and_plain_data_does_not(is_alive, line):
    frames = [*FRAMES, Frame("/lib/plot.py", 9, "draw", 8, False)]
    holder = Holder("container", "ax.artists", "list", 400, 1, 50, reaches_callbacks=is_alive)
    holder.fed_at, stacks = FRAMES[1:], [Stack([0, 2], []), Stack([1], [])]
    assert explained(frames=frames, stacks=stacks, holders=[holder]).line == line


@pytest.mark.parametrize(("holds_graphs", "verdict"), [(False, "ok"), (True, "grows")])
def test_a_bounded_buffer_is_no_excuse_for_keeping_graphs(holds_graphs, verdict):
    holder = Holder("container", "replay", "deque", 400, 1, 50_000, limit=1000, fed_at=FRAMES[1:])
    holder.holds_graphs = holds_graphs
    process = replace(PROCESS, memory_limit=10**9)
    excuse = excuse_for(Leak("heap", 50_000, 0, 0.1), holder, process, timeline(), SOURCES)
    assert (excuse and excuse.text[-12:]) == ("about 50 MB." if verdict == "ok" else None)


def test_a_rise_that_nothing_holds_is_part_of_a_slowdown_that_has_a_holder():
    run = timeline(work=lambda t: 0.005 + 0.03 * t, memory=lambda t: 400 * MB * t)
    seen = {"sites": [Site("loop", "job.py", 1, 3)], "counts": [400], "timelines": [run]}
    seen["holders"] = [Holder("container", "batch", "list", 400, 1, 50, fed_at=FRAMES[1:])]
    recording = Recording([Measurement(None, "steps", [replace(PROCESS, **seen)])])
    [finding] = assess_steps(recording, Request(["-m", "job"], []), SOURCES).result.findings
    assert finding.kind == "time"
    assert finding.evidence.bytes_per_step == pytest.approx(MB, rel=0.05)


def test_lists_that_one_line_feeds_outweigh_the_object_that_holds_them():
    holders = [
        Holder("container", f"h{n}.maps", "list", 9, 1, 250, fed_at=FRAMES) for n in range(4)
    ]
    holders.append(Holder("variable", "model", "Net", 9, 0, 1000))
    holder = holder_of(Leak("heap", 1000, 0, 1), replace(PROCESS, holders=holders))
    assert (holder.name, holder.bytes_per_step) == ("h0.maps", 1000)


@pytest.mark.parametrize("is_native", [True, False])
def test_a_light_list_is_the_holder_only_if_its_items_cannot_be_weighed(is_native):
    holder = Holder("container", "trees", "list", 9, 1, 600, fed_at=FRAMES, holds_native=is_native)
    found = holder_of(Leak("heap", MB, 0, 1), replace(PROCESS, holders=[holder]))
    assert found is (holder if is_native else None)


@pytest.mark.parametrize(("slow", "line"), [("row = sheet.last_row()", 2), ("optimizer.step()", 3)])
def test_a_question_to_growing_data_is_blamed_and_not_the_gathering(slow, line):
    frames = [*FRAMES, Frame("/lib/sheet.py", 9, "go_through", 8, False)]
    holder = Holder("container", "a.cells", "dict", 400, 1, 50, fed_at=FRAMES[1:], read_by=[2])
    sources = Sources({"job.py": f"for step in steps:\n    {slow}\n    add()"}, may_read=False)
    seen = {"frames": frames, "stacks": [Stack([0, 2], []), Stack([1], [])], "holders": [holder]}
    assert explained(sources, **seen).line == line


@pytest.mark.parametrize(
    ("slow", "cause"),
    [("is_new = x not in seen", "list_membership"), ("sum(seen)", "history_reprocessed_per_step")],
)
def test_a_search_of_a_growing_list_is_told_from_a_pass_over_it(slow, cause):
    sources = Sources({"job.py": f"for x in steps:\n    {slow}\n    add()"}, may_read=False)
    holder = Holder("container", "seen", "list", 400, 1, 50, fed_at=FRAMES[1:])
    assert explained(sources, holders=[holder]).cause == cause


def test_a_chain_whose_methods_slow_is_blamed_where_it_is_made():
    frames = [*FRAMES, Frame("/lib/subset.py", 9, "__getitem__", 8, False)]
    holder = Holder("instances", "Subset", "Subset", 400, 1, 50, read_by=[2], is_chain=True)
    holder.fed_at = FRAMES[1:]
    finding = explained(frames=frames, stacks=[Stack([0, 2], []), Stack([1], [])], holders=[holder])
    assert (finding.line, finding.time_shows.line) == (3, 2)


def test_a_machine_that_gets_busier_is_no_slowdown():
    slowdown = find_slowdown(PROCESS, timeline(machine=lambda t: 1 + 0.9 * t), Paths(SOURCES))
    assert not (slowdown and slowdown.nodes)


@pytest.mark.parametrize(
    ("work", "machine", "has_slowed"),
    [
        (lambda t: 0.02, lambda t: 1 + 2 * t, False),
        (lambda t: 0.01 + 0.03 * t, lambda t: 3 if t < 0.5 else 1, True),
    ],
)
def test_the_yardstick_tells_the_machine_from_a_step_of_one_line(work, machine, has_slowed):
    def is_found(yardstick):
        run = timeline(work, machine=machine, yardstick=yardstick, rest=0)
        slowdown = find_slowdown(PROCESS, run, Paths(SOURCES))
        return bool(slowdown and slowdown.nodes)

    assert is_found(machine) == has_slowed
    assert is_found(lambda t: 0) != has_slowed


def test_a_leak_is_weighed_against_what_was_held_before_and_not_its_own_fragments():
    run = timeline(memory=lambda t: 400 * MB * t)
    for bucket in run.buckets:
        bucket.memory += bucket.heap - 200 * MB
    assert find_leak(run).growth == pytest.approx(300 / 280, rel=0.05)


def leaking(source, *holders, rise=20 * MB, memory=None):
    loop = {"sites": [Site("loop", "job.py", 1, 3)], "counts": [400], "holders": holders}
    process = replace(PROCESS, timelines=[timeline(memory=memory or (lambda t: rise * t))], **loop)
    recording = Recording([Measurement(None, "steps", [process])])
    sources = Sources({"job.py": source}, may_read=False)
    return assess_steps(recording, Request(["-m", "job"], []), sources).result


@pytest.mark.parametrize("fed_at", [FRAMES[1:], []])
@pytest.mark.parametrize(
    ("end", "verdict"),
    [
        *[(end, "ok") for end in ("join(days)", "join(days[1:])", "[days[i] for i in order]")],
        *[(end, "grows") for end in ("pass", "show(len(days))", "load(days[best])", "days[:3]")],
    ],
)
def test_only_what_is_used_whole_after_the_loop_is_its_result(end, verdict, fed_at):
    holders = [Holder("container", "days", "list", 400, 1, 50_000, fed_at=fed_at)]
    holders.append(Holder("instances", "Day", "Day", 400, 1, 50_000, fed_at=FRAMES[:1]))
    result = leaking(f"for step in steps:\n    day = Day()\n    days.append(day)\n{end}", *holders)
    assert result.verdict == verdict
    assert [finding.line for finding in result.findings] == [3] * (verdict == "grows")


@pytest.mark.parametrize(
    ("before", "after", "is_limited"),
    [
        ("if len(kept) < limit:\n    ", "", True),
        ("work()\n", "if len(kept) > limit:\n        kept.pop(0)", True),
        ("work()\n", "while len(kept) > limit:\n        del kept[0]", True),
        ("work()\n", "if len(kept) >= limit:\n        kept = kept[1:]", True),
        ("work()\n", "if len(kept) > limit:\n        heapq.heappop(kept)", True),
        ("work()\n", "kept = sorted(kept)[:limit]", True),
        ("work()\n", "del kept[:-limit]", True),
        ("work()\n", "kept = kept[1:]", False),
        ("work()\n", "del kept[:1]", False),
        ("work()\n", "if len(kept) > batch:\n        train(kept)", False),
        ("work()\n", "if len(kept) > 0:\n        kept += more", False),
        ("if len(kept) > 0:\n    ", "", False),
        ("if len(other) < limit:\n    ", "", False),
    ],
)
def test_a_buffer_whose_length_the_script_limits_is_no_leak(before, after, is_limited):
    source = f"for step in steps:\n    {before}    kept.append(row)\n    {after}"
    holder = Holder("container", "kept", "list", 400, 1, 2 * MB, fed_at=FRAMES[1:])
    verdicts = [leaking(source, holder, rise=rise * MB).verdict for rise in (20, 800)]
    assert verdicts == (["ok", "inconclusive"] if is_limited else ["grows", "grows"])


def test_what_takes_far_more_than_memory_rises_by_is_not_its_holder():
    holder = Holder("unseen", "self", "", 400, 1, 2 * MB, fed_at=FRAMES[1:])
    process = replace(PROCESS, holders=[holder])
    assert holder_of(Leak("resident", 50_000, 0, 0.1), process) is None
    assert holder_of(Leak("resident", 2 * MB, 0, 0.1), process) is holder


def test_a_loop_over_what_its_own_header_feeds_is_blamed_where_that_is_fed():
    source = "for step in steps:\n    for each in make():\n        each()\nkept.append(flip)"
    holder = Holder("container", "an unnamed list", "list", 400, 1, 0, holds_callables=True)
    holder.fed_at = [FRAMES[0], Frame("job.py", 4, "make", 1, True)]
    seen = {"holders": [holder], "stacks": [Stack([1], []), Stack([0], [])]}
    assert explained(Sources({"job.py": source}, may_read=False), **seen).line == 4


def test_a_line_that_doubled_and_then_seemed_to_level_off_is_noted():
    run = timeline(work=lambda t: 0.005 + 0.03 * min(t, 0.6))
    process = replace(PROCESS, sites=[Site("loop", "job.py", 1, 3)], counts=[400], timelines=[run])
    request = Request(["-m", "job"], [])
    findings, [note] = slowdowns(Measurement(None, "steps", [process]), request, SOURCES)
    assert not findings
    assert note.startswith("job.py:2 went from")


@pytest.mark.parametrize(("argument", "is_excused"), [("batch", True), ("folder", False)])
def test_a_batch_that_grows_excuses_only_the_lines_that_it_reaches(argument, is_excused):
    source = f"for step in steps:\n    work({argument})\n    rest()\ndef work(x):\n    scan(x)"
    frames = [*FRAMES, Frame("job.py", 5, "work", 4, True)]
    seen = {"frames": frames, "stacks": [Stack([0, 2], []), Stack([1], [])]}
    seen["operands"] = {"job.py:1": {"batch": Operand("Tensor", [9], growth=2)}}
    assert (explained(Sources({"job.py": source}, may_read=False), **seen) is None) == is_excused


@pytest.mark.parametrize(("rise", "is_level"), [(0, True), (-0.005, True), (0.008, False)])
def test_only_steps_that_do_not_slow_are_sampled_rarely(rise, is_level):
    assert are_steps_level(timeline(work=lambda t: 0.01 + rise * t).buckets) is is_level


@pytest.mark.parametrize(
    ("shape", "held", "is_unexplained"),
    [(abs, 1000, True), (abs, 90_000, False), (lambda t: t > 0.6, 0, False)],
)
def test_only_a_leak_without_its_holder_is_hunted_at_any_cost(shape, held, is_unexplained):
    buckets = timeline(memory=lambda t: 40 * MB * shape(t)).buckets
    assert is_rise_unexplained(buckets, held) == is_unexplained


def test_a_timeline_does_not_grow_with_the_steps():
    short, long = (len(json.dumps(timeline(steps=n), default=vars)) for n in (1000, 100_000))
    assert long < 2.2 * short
    assert len(timeline(steps=100_000).buckets) < 128


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("run", "hint"),
    [
        ({}, None),
        ({"memory": lambda t: 10 * MB * t}, "clear"),
        ({"work": lambda t: 0.005 + 0.02 * t}, "clear"),
        ({"machine": lambda t: 1 + 0.8 * (t > 0.6)}, "faint"),
        ({"machine": lambda t: 1 + 4 * t}, "clear"),
    ],
)
def test_a_machine_that_slows_every_line_alike_is_only_a_faint_hint(run, hint, seed):
    assert hint_of_growth(timeline(**run, seed=seed).buckets, lambda stack: [stack]) == hint
