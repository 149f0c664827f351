"""What a script used that an earlier commit could not be given its own version of."""

from collections.abc import Iterable
from pathlib import Path

from scalelab.profiling.measure.excerpts import is_data
from scalelab.reports.paths import short_path, some
from scalelab.runs.git import Repository


def not_compared(
    used: set[Path],
    new_script: Path | None,
    repository: Repository,
    commit: str,
    changed: list[Path],
) -> tuple[list[str], list[str]]:
    """Notes, and doubts where the change itself may lie in those files."""
    notes, doubts = list[str](), list[str]()
    is_code_gone = any(file.suffix == ".py" and not file.exists() for file in changed)
    if new_script:
        compared = [file for file in changed if file in used and repository.has(commit, file)]
        said = f"{short_path(new_script)} is not in that commit, so both ran today's."
        (notes if compared and not is_code_gone else doubts).append(said)
    elif untracked := repository.untracked_among([f for f in sorted(used) if not is_data(f.name)]):
        may_have_moved = is_code_gone and any(file.suffix == ".py" for file in untracked)
        said = f"Git does not track {_names(untracked)}, so both ran with it. To compare, add it."
        (doubts if may_have_moved else notes).append(said)
    if data := [file for file in changed if is_data(file.name) and file in used]:
        may_be_settings = any(file.suffix == ".txt" for file in data)
        said = f"{_names(data)} changed too. It is taken for data, so both ran on today's."
        (doubts if may_be_settings else notes).append(said)
    links = [file for file in changed if file.is_symlink() and not is_data(file.name)]
    ways = [*links, *repository.submodules_changed_since(commit)]
    if taken := [way for way in ways if any(f.is_relative_to(way.resolve()) for f in used)]:
        doubts.append(f"{_names(taken)} changed, but a link or a submodule cannot be compared.")
    return notes, doubts


def _names(files: Iterable[Path]) -> str:
    return some([*map(short_path, files)])
