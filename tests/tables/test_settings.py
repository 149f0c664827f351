import pytest

from scalelab.datasets.settings import check_overrides, load_settings
from scalelab.errors import BadInputError

DEFAULTS = {"target": None, "drop": [], "seed": 0, "training": {"epochs": 9, "rate": 0.1}}


@pytest.fixture
def overrides(tmp_path):
    def overrides(text, encoding="utf-8"):
        (tmp_path / "dataset.yml").write_text(text, encoding)
        return check_overrides(load_settings(tmp_path), DEFAULTS, "dataset.yml")

    return overrides


@pytest.mark.parametrize("name", ["no", "007", "1e3", "2024_01", "1.50", "2024-01-31", "${x}"])
def test_a_column_name_stays_text(overrides, name):
    assert overrides(f"target: {name}\ndrop: {name}") == {"target": name, "drop": [name]}


def test_other_values_take_the_type_of_their_default(overrides):
    given = overrides("seed: 3\ntraining: {rate: 1e-3}\ntarget:\ndrop:")
    assert given == {"seed": 3, "training": {"rate": 0.001}, "target": None}


def test_a_file_saved_as_utf16(overrides):
    assert overrides("target: 気温", "utf-16") == {"target": "気温"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("taget: y", "Did you mean 'target'"),
        ("epochs: 3", "belongs under 'training'"),
        ("training: {epoch: 3}", "'training.epoch'. Did you mean 'epochs'"),
        ("seed: many", "seed must be a number"),
        ("training: 3", "must hold settings"),
        ("target:y", "one a line"),
        ("seed: 1\ntarget: [y", "not valid YAML: line 2"),
        ("target: a\ntarget: b", "'target' is set twice"),
    ],
)
def test_a_mistake_is_named(overrides, text, message):
    with pytest.raises(BadInputError, match=message):
        overrides(text)


def test_a_misnamed_file_is_not_passed_over(tmp_path):
    assert load_settings(tmp_path) == {}
    (tmp_path / "dataset.yaml").write_text("target: y")
    with pytest.raises(BadInputError, match="Rename"):
        load_settings(tmp_path)
