"""Finding a run's code, settings and data as they were, though the files may have changed since."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from scalelab.inputs.digests import digest
from scalelab.runs.envelope import Envelope
from scalelab.runs.git import Repository, apply_patch
from scalelab.runs.kept import Kept
from scalelab.runs.masking import Secrets
from scalelab.runs.packs.manifest import input_name
from scalelab.runs.provenance import DIFF_FILE
from scalelab.runs.store import Run


def source_of(run: Run, shared: Envelope, role: str, name: str) -> Path | bytes | None:
    """None if it is lost, or private: git ignores it, and the run kept no copy."""
    today, sha256 = shared.root / name, shared.digests.by_role()[role][name]
    copies = [input_name(name, shared.workspace, shared.root), f"{role}/{name.lstrip('/')}"]
    if copy := next((run.folder / one for one in copies if (run.folder / one).is_file()), None):
        return copy
    if role == "data":
        candidates = (today, Kept(run.folder.parent).path(sha256))
        return next((f for f in candidates if f.is_file() and digest(f) == sha256), None)
    if role == "code":
        for content in _from_git(run, shared, today):
            return Secrets().in_bytes(name, content)
    return None


def _from_git(run: Run, shared: Envelope, file: Path) -> Iterator[bytes]:
    """The commit's file with the run's diff applied, if either of them has it."""
    folder = next(parent for parent in file.parents if parent.is_dir())
    if not (shared.git and (repository := Repository.around(folder))):
        return
    real = folder.resolve() / file.relative_to(folder)
    if real.exists() and not repository.not_ignored([real]):
        return
    with tempfile.TemporaryDirectory(prefix="scalelab-") as scratch:
        name = real.relative_to(repository.root)
        (copy := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
        if shared.git.commit and repository.has(shared.git.commit, real):
            copy.write_bytes(repository.content(shared.git.commit, real))
        if shared.git.diff:
            apply_patch(run.folder / DIFF_FILE, name, Path(scratch))
        if copy.is_file():
            yield copy.read_bytes()
