"""`kedro run`, with two changes: names stay text, and bad input gets one short message."""

import copy
from typing import Any

import click
from kedro.framework.cli.project import run as kedro_run

from scalelab.kit import BadInputError, root_cause

# Kedro reads each value of --params as YAML, which turns the dataset 007 into the number 7.
_TEXT_PARAMS = ("dataset", "data_dir", "target", "holdout_by", "drop")


def _keep_names_as_text(option: click.Parameter) -> click.Parameter:
    parse = option.callback
    if option.name != "params" or parse is None:
        return option

    def parse_all_but_names(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
        if not isinstance(value, str):
            return parse(context, parameter, value)
        names, others = {}, []
        for item in value.split(","):
            key, equals, text = (part.strip() for part in item.partition("="))
            if equals and key in _TEXT_PARAMS and not (key == "drop" and text.startswith("[")):
                quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
                names[key] = text[1:-1] if quoted else text
            else:
                others.append(item)
        return parse(context, parameter, ",".join(others)) | names

    option = copy.copy(option)
    option.callback = parse_all_but_names
    return option


@click.group(name="tabular")
def cli() -> None:
    """Commands of this project."""


@cli.command(params=[_keep_names_as_text(option) for option in kedro_run.params])
@click.pass_context
def run(context: click.Context, /, **options: Any) -> Any:
    """Run the pipeline."""
    try:
        return context.invoke(kedro_run, **options)
    except Exception as error:
        if not isinstance(cause := root_cause(error), BadInputError):
            raise
        click.echo(cause, err=True)
        context.exit(BadInputError.exit_status)
