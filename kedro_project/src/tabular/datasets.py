"""The catalog's two dataset types that Kedro does not ship."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from kedro.io import AbstractDataset, DatasetError

from scalelab.kit import Cells, load_settings, read_cells, read_options

if TYPE_CHECKING:
    from tabular.model.predictor import Model


class _LocalFile:
    def __init__(self, filepath: str, metadata: dict[str, Any] | None = None) -> None:
        self._filepath = Path(filepath)
        self.metadata = metadata

    def _exists(self) -> bool:
        return self._filepath.is_file()

    def _describe(self) -> dict[str, Any]:
        return {"filepath": str(self._filepath)}


class RawTable(_LocalFile, AbstractDataset[NoReturn, Cells]):
    """A CSV file as people save it, read with the `read:` settings of the `dataset.yml` by it."""

    def load(self) -> Cells:
        return read_cells(self._filepath, read_options(load_settings(self._filepath.parent)))

    def save(self, data: NoReturn) -> None:
        raise DatasetError("Raw data is never changed.")


class ModelFile(_LocalFile, AbstractDataset["Model", "Model"]):
    def load(self) -> "Model":
        from tabular.model.predictor import Model

        return Model.load(self._filepath)

    def save(self, data: "Model") -> None:
        self._filepath.parent.mkdir(parents=True, exist_ok=True)
        data.save(self._filepath)
