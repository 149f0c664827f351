"""Each cause is named where it holds, and not on a line that only looks like it."""

import pytest

from scalelab.profiling.judge import causes
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.recording import Operand

# The cause, a statement and the type of `data` that show it, and a pair that do not.
CASES = [
    ("garbage_collection_per_step", "gc.collect()", "list", "frame.collect()", "list"),
    ("full_permutation_per_step", "i = torch.randperm(n)[:9]", "list", "torch.randint(n)", "list"),
    ("concat_accumulation", "data = cat([data, x])", "Tensor+", "data = cat([data, x])", "Tensor"),
    ("rewrite_output_per_item", "json.dump(data, file)", "dict", "json.dumps(x)", "dict"),
    ("reload_per_item", "x = np.load(path)", "list", "x = loader(path)", "list"),
    ("list_membership", "found = x in data", "list", "found = x in data", "set"),
    ("list_membership", "at = data.index(x)", "list", "at = data.index", "DataFrame"),
    ("list_shifted_per_item", "x = data.pop(0)", "list", "x = data.pop(key)", "dict"),
    ("deque_random_access", "x = data[i]", "deque", "x = data[i]", "list"),
    ("list_sum_flatten", "x = sum(data, [])", "list", "x = sum(1 for _ in data)", "list"),
    ("index_rebuilt_per_lookup", "data.set_index(k).at[i]", "DataFrame", "data.at[i]", "DataFrame"),
    ("boolean_filter_per_group", "x = data[data == k]", "ndarray", "x = data == other", "list"),
    ("history_reprocessed_per_step", "m = mean(data)", "list+", "m = mean(data)", "list"),
    ("full_scan_per_item", "x = [f(r) for r in data]", "list", "x = f(data)", "list"),
    ("sequence_copied_per_item", "rest = data[n:]", "bytes", "rest = data[n:]", "ndarray"),
    ("whole_dataset_op_per_step", "x = data / 2", "ndarray", "x = other / 2", None),
]


def cause_of(source, kind, functions=()):
    statement = Sources({"job.py": source}, may_read=False).statement("job.py", 1)
    operands = {"data": Operand(kind.rstrip("+"), [9], rises=5 * kind.count("+"))} if kind else {}
    return causes.recognise(causes.Clues(statement, {*functions}, operands, is_repeated=True)).name


@pytest.mark.parametrize(("cause", "source", "kind", "other_source", "other_kind"), CASES)
def test_a_cause_fires_only_where_it_holds(cause, source, kind, other_source, other_kind):
    assert cause_of(source, kind) == cause
    assert cause_of(other_source, other_kind) != cause


def test_a_loader_is_restarted_only_if_its_sampler_takes_the_time():
    source, cause = "batch = next(iter(loader))", "loader_restarted_per_step"
    assert cause_of(source, None, ["sampler.__iter__"]) == cause
    assert cause_of(source, None, ["collate.default_collate"]) != cause
