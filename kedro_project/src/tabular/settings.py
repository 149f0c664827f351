"""Kedro's settings for this project."""

import os
import warnings

from scalelab.kit import SafeRunHooks
from tabular.config import DatasetConfigLoader
from tabular.hooks import DatasetHooks

# `.telemetry` says the same, but dot files get lost when a project is copied.
os.environ["KEDRO_DISABLE_TELEMETRY"] = "1"
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry",)

# Kedro 1.7 calls a function that OmegaConf 2.4 has renamed; no user can act on that.
warnings.filterwarnings("ignore", r"register_new_resolver\(\) is deprecated")

HOOKS = (DatasetHooks(), SafeRunHooks())
CONFIG_LOADER_CLASS = DatasetConfigLoader
CONFIG_LOADER_ARGS = {
    "base_env": "base",
    "default_run_env": "local",
    # Or a `training:` in conf/local would replace the whole section.
    "merge_strategy": {"parameters": "soft"},
}
