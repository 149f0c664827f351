import pandas as pd
import pytest
from kedro.io import DatasetError

from scalelab.atomic import atomic_path
from scalelab.datasets.saving import StagedSave

TABLE = pd.DataFrame({"a": [1]})


def save(data, path, **config):
    StagedSave("entry", config, path, version="2020-01-01T00.00.00.000Z")(data)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "table.parquet"
    save(TABLE, path, type="pandas.ParquetDataset", filepath=str(path))
    before = contents(tmp_path)
    with pytest.raises(DatasetError):
        save(pd.DataFrame({"a": [1, "x"]}), path, type="pandas.ParquetDataset", filepath=str(path))
    assert contents(tmp_path) == before


def test_an_entry_that_appends_still_appends(tmp_path):
    path = tmp_path / "log.txt"
    appending = {"open_args_save": {"mode": "a"}}
    for line in ("one\n", "two\n"):
        save(line, path, type="text.TextDataset", filepath=str(path), fs_args=appending)
    assert path.read_text() == "one\ntwo\n"


@pytest.mark.parametrize(("overwrite", "left"), [(False, {"new", "old"}), (True, {"new"})])
def test_old_partitions_stay_or_go_as_the_entry_says(tmp_path, overwrite, left):
    path = tmp_path / "parts"
    entry = {"type": "partitions.PartitionedDataset", "dataset": "pandas.CSVDataset"}
    for name in ("old", "new"):
        config = {**entry, "path": str(path), "overwrite": overwrite}
        StagedSave("entry", config, path, version="")({name: TABLE})
    assert set(contents(path)) == left


def test_a_wrapped_entry_keeps_the_compression_that_its_name_implies(tmp_path):
    path = tmp_path / "table.csv.gz"
    gzip = {"open_args_save": {"mode": "wt", "compression": "infer"}}
    wrapped = {"type": "pandas.CSVDataset", "filepath": str(path), "fs_args": gzip}
    save(TABLE, path, type="CachedDataset", dataset=wrapped)
    assert pd.read_csv(path).equals(TABLE)


def test_atomic_path_keeps_the_old_file_after_an_error(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "file") as partial:
        partial.write_text("ne")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"file": b"old"}
