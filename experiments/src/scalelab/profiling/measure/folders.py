"""An excerpt of a folder of samples: its structure, every class, and some files of each."""

import math
import os
import shutil
from collections import Counter
from pathlib import Path


def samples_in(folder: Path) -> dict[Path, list[Path]]:
    """By the folder that holds them. Samples are of the common types; the rest describes them."""
    files = sorted(
        Path(top, name) for top, _, names in os.walk(folder, followlinks=True) for name in names
    )
    suffixes = Counter(file.suffix.lower() for file in files)
    common = {
        suffix for suffix, count in suffixes.items() if count > math.sqrt(max(suffixes.values()))
    }
    groups: dict[Path, list[Path]] = {}
    for file in files:
        if file.suffix.lower() in common:
            groups.setdefault(file.parent, []).append(file)
    return groups


def cut_folder(folder: Path, excerpt: Path, rows: int) -> int:
    """Each subfolder keeps the same share, and at least one. Returns how many samples it has."""
    groups = samples_in(folder)
    total = sum(map(len, groups.values()))
    dropped = {
        file
        for files in groups.values()
        for file in files[max(1, round(len(files) * rows / total)) :]
    }
    shutil.copytree(
        folder,
        excerpt,
        ignore=lambda top, names: [name for name in names if Path(top, name) in dropped],
        ignore_dangling_symlinks=True,
    )
    return total
