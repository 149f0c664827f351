"""What git knows about the code of a run. Nothing here writes to the repository."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# Set when scalelab is started from a git hook, where they would name the wrong repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_PLAIN_PATCH = (
    *("--binary", "--no-color", "--no-ext-diff", "--no-textconv"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        try:
            root = _git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")
        except OSError:
            return None  # git is not installed
        return cls(Path(root)) if root else None

    def holds(self, file: Path) -> bool:
        """Whether the file lies in this repository, and not in a submodule or a clone inside it."""
        roots = (folder for folder in file.resolve().parents if (folder / ".git").exists())
        return next(roots, None) == self.root

    def commit(self) -> str | None:
        return _git(self.root, "rev-parse", "--verify", "--quiet", "HEAD").strip() or None

    def resolve(self, revision: str) -> str | None:
        words = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return _git(self.root, *words).strip() or None

    def is_shallow(self) -> bool:
        return _git(self.root, "rev-parse", "--is-shallow-repository").strip() == "true"

    def changed_since(self, commit: str) -> list[Path]:
        """The tracked files that are now otherwise, new or gone."""
        files = self._listed("diff-index", "--name-only", "--ignore-submodules", commit)
        # Without a refreshed index, git also names files that were only touched.
        return [
            file
            for file in files
            if not (file.is_file() and self.has(commit, file))
            or file.read_bytes() != self.content(commit, file)
        ]

    def submodules_changed_since(self, commit: str) -> list[Path]:
        paths = self._listed("diff-index", "--name-only", "--ignore-submodules=untracked", commit)
        return [path for path in paths if (path / ".git").exists()]

    def untracked_among(self, files: Sequence[Path]) -> list[Path]:
        """Those that git has neither been given nor been told to ignore."""
        untracked = {*self._listed("ls-files", "--others", "--exclude-standard")}
        return [file for file in files if file.resolve() in untracked]

    def _listed(self, command: str, *words: str) -> list[Path]:
        names = _git(self.root, command, "-z", *words).split("\0")
        return [self.root / name for name in names if name]

    def content(self, commit: str, file: Path) -> bytes:
        name = f"{commit}:{file.relative_to(self.root).as_posix()}"
        return os.fsencode(_git(self.root, "cat-file", "blob", "--end-of-options", name))

    def has(self, commit: str, file: Path) -> bool:
        name = f"{commit}:{file.relative_to(self.root).as_posix()}"
        return bool(_git(self.root, "rev-parse", "--verify", "--quiet", "--end-of-options", name))

    def is_dirty(self, results_dir: Path) -> bool:
        """Whether anything differs from the commit, other than the runs kept in `results_dir`."""
        inside = self.root in results_dir.parents
        spared = [f":(exclude,literal){results_dir.relative_to(self.root)}"] if inside else []
        return bool(_git(self.root, "status", "--porcelain", "--", ".", *spared))

    def not_ignored(self, files: Sequence[Path]) -> list[Path]:
        names = [file.relative_to(self.root).as_posix() for file in files]
        words = (
            "--literal-pathspecs",
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
        )
        known = set(_git(self.root, *words, "--", *names).split("\0")) if names else set()
        return [file for file, name in zip(files, names, strict=True) if name in known]

    def diff_to(self, sources: Mapping[Path, Path]) -> str:
        """A patch from the commit to these files, tracked or not, each as its source has it."""
        if not (names := [file.relative_to(self.root).as_posix() for file in sources]):
            return ""
        listing = _git(
            self.root, "--literal-pathspecs", "ls-tree", "-z", "--name-only", "HEAD", "--", *names
        )
        committed = set(listing.split("\0")) & set(names)
        git_dir = _git(self.root, "rev-parse", "--absolute-git-dir").removesuffix("\n")
        with tempfile.TemporaryDirectory(prefix="scalelab-") as folder:
            tree = Path(folder)
            for name, source in zip(names, sources.values(), strict=True):
                (tree / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, tree / name)
            patches = [
                _git(tree, "diff", *_PLAIN_PATCH, "--no-index", "--", os.devnull, name)
                for name in names
                if name not in committed
            ]
            if committed:
                # Unlike `git diff HEAD`, this never refreshes the index.
                places = (f"--git-dir={git_dir}", f"--work-tree={tree}", "--literal-pathspecs")
                command = ("diff-index", "--patch", *_PLAIN_PATCH, "HEAD", "--")
                patches.append(_git(tree, *places, *command, *sorted(committed)))
        return "".join(patches)


def apply_patch(patch: Path, name: Path, folder: Path) -> None:
    """Apply what a patch says of one file, in a scratch folder."""
    only = re.sub(r"[][*?\\]", r"\\\g<0>", name.as_posix())
    _git(folder, "init", "--quiet")  # or git would look for a repository around the folder
    _git(folder, "apply", f"--include={only}", "--", str(patch))


def _git(folder: Path, *arguments: str) -> str:
    """Git's output, which is empty where it has no answer."""
    environment = {key: value for key, value in os.environ.items() if key not in _HOOK_VARIABLES}
    command = ["git", "--no-optional-locks", *arguments]
    finished = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    return os.fsdecode(finished.stdout)


def ignored_among(files: list[Path], main: Path) -> set[Path]:
    """Those that the repository around `main` holds, and is told to ignore."""
    if not (repository := Repository.around(main.parent)):
        return set()
    inside = {file: file.resolve() for file in files if repository.holds(file)}
    public = {*repository.not_ignored([*inside.values()])}
    return {file for file, resolved in inside.items() if resolved not in public}
