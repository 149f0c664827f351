"""The default dataset, written on first use from the copy that scikit-learn ships."""

from pathlib import Path

from scalelab.kit import DATA_FILE, SETTINGS_FILE, write_atomically

EXAMPLE_DATASET = "example_dataset"
_SETTINGS = """\
# Chemical analyses of 178 wines of three kinds, grown in one region of Italy.
# Original owners: M. Forina et al., PARVUS, Institute of Pharmaceutical and Food Analysis and
# Technologies, Genoa. From the UCI Machine Learning Repository (M. Lichman, 2013), as shipped
# with scikit-learn: see sklearn.datasets.load_wine().DESCR.
target: cultivar
"""


def write_example(folder: Path) -> None:
    from sklearn.datasets import load_wine

    wines = load_wine(as_frame=True)
    table = wines.data.assign(cultivar=wines.target_names[wines.target])
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / SETTINGS_FILE).exists():
        write_atomically(folder / SETTINGS_FILE, _SETTINGS)
    write_atomically(folder / DATA_FILE, table.to_csv(index=False))
