"""At these sizes the clock sees nothing: but for a worker's, each verdict rests on bytes."""

import json

import pytest
from kinds import Kinds

from scalelab.profiling.judge import causes
from scalelab.profiling.judge.gradients import Origin

KINDS = Kinds("torch_kinds.py")
BLAMED, SOUND = KINDS.blamed, KINDS.sound
ON_DATA = ["method", "attribute", "variable", "parameter", "encoder", "input_gradients", "compiled"]
CAUSES = {
    **dict.fromkeys(ON_DATA, "requires_grad_on_data"),
    "needed": "requires_grad_on_data",
    "all_rows": "whole_dataset_op_per_step",
    "adjacency": "dense_square_tensor",
    "clipped": "dense_parameter_gradient",
    "embedding": "dense_parameter_gradient",
    "reduction": "whole_dataset_op_per_step",
    "kept_graph": "graph_kept_across_steps",
    "in_worker": "whole_dataset_op_per_step",
}
PROVEN = {
    **dict.fromkeys(["method", "attribute", "parameter", "compiled"], "detached"),
    "encoder": "no_grad",
    "input_gradients": "gradients_on_batches",
}
FULL_BATCH = ["sound_full_batch", "sound_softmax_layer"]
AT_ONE_SIZE = ["method", "encoder", "all_rows", "embedding", "sound_steps", "sound_full_batch"]


@pytest.fixture
def answer_for(judged):
    return lambda kind: judged(KINDS.source, args=[kind, "{size}"], sizes="1000,4000")


@pytest.fixture(scope="module")
def tried(scalelab, tmp_path_factory):
    """A proof takes real runs. As one experiment, they import torch once."""
    (folder := tmp_path_factory.mktemp("kinds")).joinpath("job.py").write_text(KINDS.source)
    variants = (f'variants.{kind}.args = ["{kind}", "{{size}}"]' for kind in [*PROVEN, "needed"])
    settings = "\n".join(['script = "job.py"', "sizes = [1000, 4000]", *variants])
    (folder / "experiment.toml").write_text(settings)
    done = scalelab("profile", "--experiment", folder, "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["variants"]


@pytest.mark.parametrize("kind", BLAMED)
def test_a_fault_gets_its_line_and_cause(answer_for, kind):
    assert answer_for(kind)["verdict"] == "grows"
    found = [(finding["line"], finding["cause"]) for finding in answer_for(kind)["findings"]]
    assert found == [(BLAMED[kind], CAUSES[kind])]


@pytest.mark.parametrize("kind", SOUND)
def test_a_sound_loop_is_cleared(answer_for, kind):
    assert answer_for(kind)["verdict"] == "ok"
    notes = answer_for(kind)["notes"]
    assert all(note.startswith(("Excused", "Linear cost is expected")) for note in notes)
    assert any("full-batch" in note for note in notes) == (kind in FULL_BATCH)


@pytest.mark.parametrize("kind", PROVEN)
def test_gradients_on_data_are_proven(tried, kind):
    [finding] = tried[kind]["findings"]
    proof = finding["proof"]
    assert (proof["change"], proof["verdict"], proof["same_losses"]) == (PROVEN[kind], "ok", True)
    assert finding["evidence"]["tensor_shapes"] == [[1000, 64], [4000, 64]]
    small, large = proof["bytes_per_execution"]
    assert small == large < finding["evidence"]["bytes_per_execution"][0]


def test_a_trained_parameter_is_not_detached():
    assert not Origin(causes.DENSE_PARAMETER, [], []).can_be_tried


def test_the_expectation_follows_the_steps(answer_for):
    fixed, epochs = (
        answer_for("sound_steps")["expectation"],
        answer_for("sound_epochs")["expectation"],
    )
    assert (fixed["growth"], fixed["steps"]) == ("constant", [8, 8])
    assert (epochs["growth"], epochs["steps"]) == ("linear", [30, 120])


def test_sparse_gradients_are_advised_only_where_they_work(answer_for):
    assert "sparse=True" in answer_for("embedding")["findings"][0]["fix"]
    assert "sparse=True" not in answer_for("clipped")["findings"][0]["fix"]


def test_a_fix_whose_proof_fails_is_not_offered(tried):
    [finding] = tried["needed"]["findings"]
    assert finding["proof"]["verdict"] == "failed"
    assert finding["fix"].startswith("None is known")


@pytest.mark.parametrize("kind", AT_ONE_SIZE)
def test_one_size_is_enough_for_work_on_all_rows(judged, kind):
    result = judged(KINDS.source.replace("STEPS = 64, 8", "STEPS = 64, 20"), args=[kind, "4000"])
    is_found = kind in BLAMED and kind != "embedding"
    assert [finding["line"] for finding in result["findings"]] == [BLAMED.get(kind)] * is_found
    assert result["verdict"] == ("grows" if is_found else "ok")
    assert any("--data" in note for note in result["notes"]) == (kind == "embedding")
    assert set(result["phases"]) <= {"data", "forward", "backward", "optimizer", "other"}


def test_steps_count_training_and_not_the_scoring_before_it(profile):
    options = {"args": ["sound_scored_first", "4000"], "sizes": ""}
    record = profile(KINDS.source, "--steps", "5", **options).record
    assert record["expectation"]["steps"] == [5]
    assert "backward" in record["expectation"]["steps_at"]["source"]
