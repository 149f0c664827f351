"""All that a Kedro project needs of scalelab: hooks, settings, tables, pages and messages.

Each name is imported on first use, since Kedro, pandas and the charts are slow to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "atomic": ("write_atomically",),
    "datasets.entries": ("entry_configs", "local_path"),
    "datasets.failures": ("root_cause",),
    "datasets.hooks": ("SafeRunHooks",),
    "datasets.names": ("DATA_FILE", "SETTINGS_FILE", "find_dataset", "raw_folder"),
    "datasets.settings": ("FILE_KEYS", "check_overrides", "load_settings", "read_options"),
    "errors": ("BadInputError",),
    "reports.charts": ("line_chart",),
    "reports.pages": ("render_page",),
    "tables.cells": ("Cells", "read_cells"),
    "tables.conventions": ("Conventions",),
    "tables.decoding": ("check_size",),
    "tables.formats": ("table_files",),
    "tables.numbers": ("narrowest",),
    "tables.reader": ("Table", "TableReader", "kind_of", "read_table"),
    "tables.spreadsheet": ("formulas_as_text",),
    "tables.wording": ("count", "find_column", "fold", "listing", "quote", "score_text", "suggest"),
}

if TYPE_CHECKING:
    from scalelab.atomic import write_atomically as write_atomically
    from scalelab.datasets.entries import entry_configs as entry_configs
    from scalelab.datasets.entries import local_path as local_path
    from scalelab.datasets.failures import root_cause as root_cause
    from scalelab.datasets.hooks import SafeRunHooks as SafeRunHooks
    from scalelab.datasets.names import DATA_FILE as DATA_FILE
    from scalelab.datasets.names import SETTINGS_FILE as SETTINGS_FILE
    from scalelab.datasets.names import find_dataset as find_dataset
    from scalelab.datasets.names import raw_folder as raw_folder
    from scalelab.datasets.settings import FILE_KEYS as FILE_KEYS
    from scalelab.datasets.settings import check_overrides as check_overrides
    from scalelab.datasets.settings import load_settings as load_settings
    from scalelab.datasets.settings import read_options as read_options
    from scalelab.errors import BadInputError as BadInputError
    from scalelab.reports.charts import line_chart as line_chart
    from scalelab.reports.pages import render_page as render_page
    from scalelab.tables.cells import Cells as Cells
    from scalelab.tables.cells import read_cells as read_cells
    from scalelab.tables.conventions import Conventions as Conventions
    from scalelab.tables.decoding import check_size as check_size
    from scalelab.tables.formats import table_files as table_files
    from scalelab.tables.numbers import narrowest as narrowest
    from scalelab.tables.reader import Table as Table
    from scalelab.tables.reader import TableReader as TableReader
    from scalelab.tables.reader import kind_of as kind_of
    from scalelab.tables.reader import read_table as read_table
    from scalelab.tables.spreadsheet import formulas_as_text as formulas_as_text
    from scalelab.tables.wording import count as count
    from scalelab.tables.wording import find_column as find_column
    from scalelab.tables.wording import fold as fold
    from scalelab.tables.wording import listing as listing
    from scalelab.tables.wording import quote as quote
    from scalelab.tables.wording import score_text as score_text
    from scalelab.tables.wording import suggest as suggest
else:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"scalelab.{module}"), name)
        raise AttributeError(f"scalelab.kit has no {name}")
