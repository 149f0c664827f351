"""The switches that tell libraries not to wait for a network, and what to say if one was missed."""

import os
import re
import sys

from .plan import Report

_SWITCHES = {
    **dict.fromkeys(("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_EVALUATE_OFFLINE"), "1"),
    **dict.fromkeys(("TRANSFORMERS_OFFLINE", "CLEARML_OFFLINE_MODE", "UV_OFFLINE"), "1"),
    **{"WANDB_MODE": "offline", "NEPTUNE_MODE": "offline", "COMET_START_ONLINE": "0"},
    **{"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_DISABLE_TELEMETRY": "true"},
    **{"PIP_RETRIES": "0", "AWS_EC2_METADATA_DISABLED": "true", "NO_ALBUMENTATIONS_UPDATE": "1"},
}
_TO_ALLOW = (
    "--network (NETWORK=1, or network = true in experiment.toml) allows it. Each trial run then "
    "reaches the real thing, though it may be cut short or have only part of the data."
)


def offline_variables() -> dict[str, str]:
    variables = {name: on for name, on in _SWITCHES.items() if os.getenv(name) != "disabled"}
    # MLflow has no switch. Without a server's address, it keeps its runs in the working folder.
    if re.match(r"https?:|databricks|postgres|mysql|mssql", os.getenv("MLFLOW_TRACKING_URI", "")):
        variables["MLFLOW_TRACKING_URI"] = ""
    return variables


def network_advice(report: Report, last_output: str) -> str:
    """For a run that has failed."""
    if report.refused:
        wanted = ", ".join(report.refused[-3:])
        return f"It wanted {wanted}, and a trial run is kept off the network. {_TO_ALLOW}"
    if re.search(r"offline.?mode|_OFFLINE|LocalEntryNotFound", last_output, re.IGNORECASE):
        hub = os.getenv("HF_ENDPOINT", "huggingface.co")
        return (
            f"It seems to want something from {hub} that is not in the cache, and a trial run is "
            f"kept off the network. Run it once by itself to fetch that, or: {_TO_ALLOW}"
        )
    if sys.platform == "darwin" and re.search("not permitted|nodename nor", last_output):
        return f"If it wanted the network, from which a trial run is kept: {_TO_ALLOW}"
    return ""
