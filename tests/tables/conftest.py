import pytest

from scalelab.tables.reader import read_table


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read text or bytes as a file."""
    path = tmp_path_factory.mktemp("tables") / "data.csv"

    def read(content, **settings):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **settings)

    return read


@pytest.fixture(scope="session")
def read_column(read):
    """The values of one column of cells; None where one is missing."""

    def read_column(cells, **settings):
        rows = "".join(f'row;"{cell}"\n' for cell in cells)
        values = read(f"label;x\n{rows}", header_line=1, data_line=2, **settings).frame["x"]
        return values.astype(object).where(values.notna(), None).tolist()

    return read_column
