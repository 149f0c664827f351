from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from rich.text import Text

from scalelab.reports.search_tree import branches, terminal_tree
from scalelab_resolver.tree import build_tree, explain, is_attempt, tally


def pin(name, version):
    return {"event": "pin", "name": name, "version": version, "seconds": 1.0}


def reject(name, version):
    demands = [{"by": f"{name} {version}", "needs": "core>=2"}, {"by": "you", "needs": "core<2"}]
    return {**pin(name, version), "event": "reject", "demands": demands}


def back_up(**pins):
    return {"event": "back_up", "pins": pins, "seconds": 0.0}


def outline(tree):
    return [(one["name"], one["version"], one["outcome"], *outline(one["tried"])) for one in tree]


def flatten(tree):
    return [attempt for one in tree for attempt in (one, *flatten(one["tried"]))]


def drawn(events):
    console = Console(width=200)
    with console.capture() as capture:
        console.print(terminal_tree(Text("request"), build_tree(events)))
    return capture.get().splitlines()


def test_an_undone_pin_holds_all_that_was_tried_on_top_of_it():
    events = [pin("a", "1"), pin("b", "2"), pin("c", "1"), reject("d", "1"), back_up(a="1")]
    tree = build_tree([*events, pin("b", "1")])
    assert outline(tree) == [
        ("a", "1", "pinned"),
        ("b", "2", "undone", ("c", "1", "pinned"), ("d", "1", "rejected")),
        ("b", "1", "pinned"),
    ]
    assert tree[1]["reason"] == "no version of d fitted after it"


def test_a_pin_that_a_later_demand_rules_out_is_replaced():
    tree = build_tree([pin("a", "2"), pin("b", "1"), pin("a", "1")])
    assert [one["outcome"] for one in tree] == ["replaced", "pinned", "pinned"]


def test_backing_up_over_a_replacement_brings_the_first_pin_back():
    events = [pin("a", "2"), pin("b", "1"), pin("a", "1"), reject("c", "1"), back_up(a="2", b="1")]
    assert [one["outcome"] for one in build_tree(events)] == ["pinned", "pinned", "undone"]


def test_pins_that_return_after_a_failed_jump_stand_again():
    jump = [pin("a", "2"), pin("b", "1"), reject("c", "1"), back_up()]
    tree = build_tree([*jump, reject("a", "1"), back_up(a="2", b="1")])
    assert outline(tree)[-2:] == [("a", "2", "pinned"), ("b", "1", "pinned")]


@st.composite
def searches(draw):
    """Events of a depth-first search, and the pins that stand at its end."""
    events, stack = [], []
    for number, move in enumerate(draw(st.lists(st.sampled_from("ppprb"), max_size=40))):
        if move == "p":
            stack.append((f"p{len(stack)}", str(number)))
        events.append(pin(*stack[-1]) if move == "p" else reject("r", str(number)))
        if move == "b" and stack:
            del stack[draw(st.integers(0, len(stack) - 1)) :]
            events.append(back_up(**dict(stack)))
    return events, stack


@given(searches())
def test_every_attempt_appears_once_in_order_and_the_top_level_pins_are_those_that_stand(search):
    events, standing = search
    tree = build_tree(events)
    assert [one["version"] for one in flatten(tree)] == [
        event["version"] for event in events if is_attempt(event)
    ]
    assert [(one["name"], one["version"]) for one in tree if one["outcome"] == "pinned"] == standing


def test_a_reason_names_both_sides():
    own, other = {"by": "a 2", "needs": "c>=2"}, {"by": "b 1", "needs": "c<2"}
    assert explain("a 2", [other, own]) == "needs c>=2, but b 1 needs c<2"
    assert explain("a 2", [own]) == "needs c>=2, and no usable version is left"


def test_the_package_with_most_attempts_comes_first():
    effort = tally([pin("a", "1"), reject("b", "3"), reject("b", "2"), pin("b", "1")])
    assert effort[0] == {"name": "b", "attempts": 3, "rejected": 2, "seconds": 3.0}


def test_a_long_run_of_rejections_folds_and_the_page_keeps_every_reason():
    events = [reject("a", str(version)) for version in range(500, 0, -1)]
    assert len(drawn(events)) == 4
    assert "a 500 to 1  500 versions rejected" in drawn(events)[1]
    (fold,) = branches(build_tree(events))
    assert sum("you asked for core<2" in child.reason for child in fold.children) == 500


def test_a_search_that_does_not_fold_is_cut_to_a_screen_and_says_so():
    events = [event for n in range(200) for event in (reject(f"p{n}", "2"), pin(f"p{n}", "1"))]
    lines = drawn(events)
    assert len(lines) == 62
    assert "340 more branches" in lines[31]
    assert "p199 1" in lines[-1]
