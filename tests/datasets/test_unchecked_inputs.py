"""What must never be called up to date, and what a project's own datasets hold."""

HOOK = """
from kedro.framework.hooks import hook_impl
from kedro.io import MemoryDataset

class Rates:
    @hook_impl
    def after_catalog_created(self, catalog):
        catalog["rates"] = MemoryDataset({"EUR": 5})

HOOKS = (Rates(),)
"""
HOLDING = """
from pathlib import Path
from kedro.io import AbstractDataset

class Holding(AbstractDataset):
    def __init__(self, filepath):
        self._filepath = Path(filepath)
        self._held = float(self._filepath.read_text()) if self._filepath.exists() else None
    def load(self):
        return self._held
    def save(self, data):
        self._filepath.write_text(str(data))
        self._held = data
    def _describe(self):
        return {}
"""


def test_an_input_that_a_hook_replaces_is_never_up_to_date(new_shops):
    (new_shops.root / "src/shops/settings.py").write_text(HOOK)
    new_shops.run("north")
    north = new_shops.datasets("north")["north"]
    assert (north["status"], north["reasons"]) == ("ran", ["input cannot be checked: rates"])


def test_a_dataset_that_holds_its_data_gives_the_next_node_this_runs(new_shops):
    (new_shops.root / "src/shops/holding.py").write_text(HOLDING)
    new_shops.edit("conf/base/catalog.yml", "pickle.PickleDataset", "shops.holding.Holding")
    new_shops.edit("conf/base/catalog.yml", "  versioned: true\n", "")
    for amount in (1, 5):
        new_shops.add("north", tea=amount)
        assert new_shops.datasets("north")["north"]["metrics"]["total"] == 2 * amount


def test_dataset_yml_sets_the_parameters_of_any_project(new_shops):
    (new_shops.data / "01_raw/north").mkdir(parents=True)
    (new_shops.data / "01_raw/north/dataset.yml").write_text("currency: USD")
    assert new_shops.datasets("north")["north"]["metrics"]["total"] == 9
