class Table:
    """Text columns stored as UTF-8."""

    def __init__(self, **columns):
        self._columns = {name: [v.encode() for v in values] for name, values in columns.items()}

    def __len__(self):
        return len(next(iter(self._columns.values())))

    def __getitem__(self, key):
        if isinstance(key, str):
            return [cell.decode() for cell in self._columns[key]]  # blame
        return {name: cells[key].decode() for name, cells in self._columns.items()}
