"""The training pipeline on a table, without Kedro's session and files."""

from pathlib import Path

import yaml

from tabular.pipelines import training

PARAMETERS = Path(__file__).parents[2] / "kedro_project/conf/base/parameters.yml"


def learn(table, until="evaluate", **settings):
    """Every output up to that node's, by name."""
    parameters = yaml.safe_load(PARAMETERS.read_text()) | {"target": "y"} | settings
    parameters["training"] |= {"epochs": 8, "members": 2}
    known = {f"params:{key}": value for key, value in parameters.items()}
    known |= {"primary": table, "conventions": None}
    for node in training.create_pipeline().to_nodes(until).nodes:
        known |= node.run({name: known[name] for name in node.inputs})
    return known
