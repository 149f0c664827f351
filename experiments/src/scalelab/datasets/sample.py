"""The first records of a raw dataset, to profile a pipeline at a small size."""

from pathlib import Path

from scalelab.datasets.rewriting import Source


def write_first_records(source_folder: Path, target_folder: Path, count: int) -> int:
    """Write them as the dataset `target_folder`, and return how many there were."""
    source = Source(source_folder)
    rows = source.rows.head(count)
    source.write_part(rows, target_folder)
    return len(rows)
