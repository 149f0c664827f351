from kedro.pipeline import Node, Pipeline

from tabular.pipelines.training import checks, evaluation, holdout, nodes

NEEDS_TARGET = "needs_target"


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                nodes.define_problem,
                [
                    "primary",
                    "params:target",
                    "params:task",
                    "params:drop",
                    "params:holdout_by",
                    "params:holdout_groups",
                    "params:holdout",
                ],
                "stated_problem",
                name="define_problem",
            ),
            Node(
                nodes.build_features,
                ["primary", "stated_problem"],
                "features",
                name="build_features",
            ),
            Node(
                holdout.choose_split, ["features", "stated_problem"], "problem", name="choose_split"
            ),
            Node(
                holdout.hold_out,
                ["features", "problem", "params:holdout_fraction", "params:seed"],
                ["train_rows", "holdout_rows"],
                name="hold_out",
            ),
            Node(
                nodes.train,
                ["train_rows", "problem", "params:training", "params:seed", "conventions"],
                "model",
                name="train",
            ),
            Node(checks.find_pitfalls, ["features", "problem"], "pitfalls", name="find_pitfalls"),
            Node(
                checks.score_trees,
                ["train_rows", "holdout_rows", "problem", "params:compare_with_trees"],
                "reference",
                name="score_trees",
            ),
            Node(
                evaluation.score_at_random,
                [
                    "features",
                    "stated_problem",
                    "problem",
                    "params:holdout_fraction",
                    "params:training",
                    "params:seed",
                ],
                "at_random",
                name="score_at_random",
            ),
            Node(
                evaluation.evaluate,
                [
                    "model",
                    "train_rows",
                    "holdout_rows",
                    "problem",
                    "features",
                    "reference",
                    "pitfalls",
                    "at_random",
                ],
                ["predictions", "evaluation"],
                name="evaluate",
            ),
        ],
        tags=NEEDS_TARGET,
    )


def without_training(whole: Pipeline) -> Pipeline:
    """`whole` for a dataset with no target, less every node that needs what training makes."""
    training = whole.only_nodes_with_tags(NEEDS_TARGET)
    stand_in = Node(nodes.explain_no_target, "primary", "evaluation", name="explain_no_target")
    rest = whole - training + Pipeline([stand_in])
    never_made = rest.inputs() & training.all_outputs()
    return rest - rest.from_inputs(*never_made) if never_made else rest
