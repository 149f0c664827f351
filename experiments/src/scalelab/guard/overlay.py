"""Moves this process into a private, copy-on-write view of the files.

Each place where the user can write gets an overlay, whose upper layer takes every change. The rest
is read-only, so a place that was missed gives an error and no damage.
"""

import json
import os
import stat
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import linux
from .files import copy_file, is_folder
from .mounts import SHARED_FOLDERS, SHARED_MEMORY, is_within, mount_holding, mount_table, outermost
from .plan import Plan

MANIFEST_FILE = "manifest.json"

# `index` keeps hard links together where it is permitted, and `volatile` spares a sync at the end.
_OVERLAY_OPTIONS = "userxattr,index=on,volatile"
# Beside a mount point, a file is copied for each measurement. A larger one is only readable.
_LARGEST_COPY = 1 << 20


@dataclass
class Manifest:
    """What it takes to read the upper layers once the view is gone."""

    uppers: dict[str, str] = field(default_factory=dict)
    """The upper layer of each place."""
    seeded: dict[str, list[int]] = field(default_factory=dict)
    """The fingerprint of each entry that was put in an upper layer beforehand."""


def fingerprint(path: str) -> list[int]:
    state = os.lstat(path)
    return [state.st_ino, state.st_size, state.st_mtime_ns]


def enter_overlay(plan: Plan) -> None:
    user, group, unprivileged = os.geteuid(), os.getegid(), not linux.may_mount()
    cwd = os.getcwd()
    linux.call("unshare", linux.CLONE_NEWNS | unprivileged * linux.CLONE_NEWUSER)
    if unprivileged:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    linux.mount("", "/", linux.MS_REC | linux.MS_SLAVE)
    _Builder(plan).build()
    os.chdir(cwd)
    if unprivileged and user != 0:  # the script must not keep those of the user namespace
        linux.drop_capabilities()


class _Builder:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._table, self._manifest = plan, mount_table(), Manifest()
        files = {
            path: excerpt for path, excerpt in plan.stand_ins.items() if not is_folder(excerpt)
        }
        self._seeds: dict[str, str | None] = {**{path: path for path in plan.foreign}, **files}
        self._seeds |= dict.fromkeys(plan.hidden)
        self._stage = os.path.join(plan.folder, "stage")
        sockets = (
            line.split(None, 7)[7:] for line in Path("/proc/net/unix").read_bytes().splitlines()
        )
        # A socket seen through an overlay has nobody listening.
        paths = {os.fsdecode(name) for names in sockets for name in names if name[:1] == b"/"}
        self._sockets = paths if plan.network else set()

    def build(self) -> None:
        shared = outermost([self._plan.folder, *self._plan.shared])
        for folder in shared:
            linux.mount(folder, folder, linux.MS_BIND)
        os.mkdir(self._stage)
        places = {*self._plan.places, *filter(os.path.isdir, [SHARED_MEMORY])}
        for place in sorted(places, reverse=True):
            cover = self._cover if place in self._plan.places else self._cover_memory
            cover(place, self._stage)
            for path in [*shared, *map(os.path.realpath, self._sockets)]:
                staged = self._stage + path.removeprefix(place.rstrip("/"))
                if is_within(path, place) and os.path.exists(staged):
                    linux.mount(path, staged, linux.MS_BIND)
            os.chdir(self._stage)
            linux.mount(".", place, linux.MS_MOVE)
            if place == "/":
                os.chroot(".")
        for point in self._table:
            if not is_within(point, *SHARED_FOLDERS, *self._plan.places):
                with suppress(PermissionError):  # the script cannot reach it either
                    linux.make_read_only(point, recursive=False)
        for path, excerpt in self._plan.stand_ins.items():
            if is_folder(excerpt):
                layer = self._new_layer(path, below=[path])
                _mount_overlay(excerpt, layer, path)
            elif path not in self._manifest.seeded:
                _bind_read_only(excerpt, path)
        Path(self._plan.folder, MANIFEST_FILE).write_text(json.dumps(asdict(self._manifest)))

    def _cover(self, real: str, staged: str) -> None:
        """Show at `staged` what is at `real`, with the mounts below it."""
        mount = mount_holding(real, self._table)
        below = outermost([p for p in self._table if p != real and is_within(p, real)])
        if is_within(real, *SHARED_FOLDERS) and not is_within(real, SHARED_MEMORY):
            linux.mount(real, staged, linux.MS_BIND | linux.MS_REC)
            return
        if mount.read_only or mount.kind == "autofs" or not os.path.isdir(real):
            _bind_read_only(real, staged)
        else:
            layer = self._new_layer(real, below)
            try:
                _mount_overlay(real, layer, staged)
            except OSError:
                # Without privileges, a folder with a mount below it cannot be a lower layer.
                if below and os.access(real, os.R_OK | os.X_OK):
                    self._rebuild(real, os.path.join(layer, "upper"), staged)
                    return
                self._forget_layer(real)
                _bind_read_only(real, staged)
        for point in below:
            self._cover(point, os.path.join(staged, os.path.relpath(point, real)))

    def _cover_memory(self, real: str, staged: str) -> None:
        """Shared memory of the run's own, since an overlay would put its tensors on disk."""
        linux.mount("tmpfs", staged, 0, "tmpfs", "mode=1777")
        for entry in os.scandir(real):
            target = os.path.join(staged, entry.name)
            with suppress(FileNotFoundError, PermissionError):  # other jobs' come and go
                if entry.is_symlink():
                    copy_file(entry.path, target)
                elif entry.is_dir():
                    os.mkdir(target)
                    self._cover(entry.path, target)
                else:
                    Path(target).touch()
                    _bind_read_only(entry.path, target)

    def _new_layer(self, real: str, below: list[str]) -> str:
        layer = os.path.join(self._plan.folder, str(len(os.listdir(self._plan.folder))))
        upper = self._manifest.uppers[real] = os.path.join(layer, "upper")
        os.makedirs(os.path.join(layer, "work"))
        _imitate_folder(real, upper)
        for path, source in sorted(self._seeds.items()):
            if is_within(path, real) and not is_within(path, *below):
                self._seed(path, source, real)
        return layer

    def _forget_layer(self, real: str) -> None:
        del self._manifest.uppers[real]
        seeded = self._manifest.seeded
        self._manifest.seeded = {path: seeded[path] for path in seeded if not is_within(path, real)}

    def _seed(self, path: str, source: str | None, place: str) -> None:
        upper = self._manifest.uppers[place]
        inside, is_a_folder = Path(path).relative_to(place), bool(source and is_folder(source))
        for folder in [*reversed(inside.parents), *([inside] if is_a_folder else [])]:
            if not os.path.lexists(Path(upper, folder)):
                _imitate_folder(str(Path(place, folder)), str(Path(upper, folder)))
        if is_a_folder:
            return
        copy = str(Path(upper, inside))
        if source is None:
            os.mknod(copy, stat.S_IFCHR)  # an overlay's mark of what was deleted
        else:
            copy_file(source, copy)
            if not os.path.islink(copy):
                _imitate_access(path, copy)
        self._manifest.seeded[path] = fingerprint(copy)

    def _rebuild(self, real: str, upper: str, staged: str) -> None:
        """A private folder stands in for it, with each of its entries covered by itself."""
        linux.mount(upper, staged, linux.MS_BIND)
        for entry in os.scandir(real):
            with suppress(FileNotFoundError):  # other jobs' come and go, as in /tmp
                self._rebuild_entry(entry, real, staged)

    def _rebuild_entry(self, entry: os.DirEntry[str], real: str, staged: str) -> None:
        state, target = entry.stat(follow_symlinks=False), os.path.join(staged, entry.name)
        is_small = stat.S_ISREG(state.st_mode) and state.st_size <= _LARGEST_COPY
        if entry.path in self._plan.hidden:  # with no overlay here, its mark would show
            os.unlink(target)
            del self._manifest.seeded[entry.path]
            return
        if entry.path in self._manifest.seeded:
            return
        if entry.is_symlink() or (is_small and os.access(entry.path, os.W_OK | os.R_OK)):
            self._seed(entry.path, entry.path, real)
        elif entry.is_dir():
            # Its own layer takes its seeds.
            os.makedirs(target, exist_ok=True)
            self._cover(entry.path, target)
        else:
            Path(target).touch()
            self._manifest.seeded[entry.path] = fingerprint(target)
            _bind_read_only(entry.path, target)


def _mount_overlay(real: str, layer: str, staged: str) -> None:
    folders = {"lower": real, "upper": f"{layer}/upper", "work": f"{layer}/work"}
    with ExitStack() as stack:
        options = [_OVERLAY_OPTIONS]
        for role, folder in folders.items():
            # By descriptor, since a path may hold a comma or a colon.
            stack.callback(os.close, descriptor := os.open(folder, os.O_PATH))
            options.append(f"{role}dir=/proc/self/fd/{descriptor}")
        linux.mount("overlay", staged, 0, "overlay", ",".join(options))


def _bind_read_only(source: str, target: str) -> None:
    linux.mount(source, target, linux.MS_BIND | linux.MS_REC)
    linux.make_read_only(target, recursive=True)


def _imitate_folder(real: str, copy: str) -> None:
    os.mkdir(copy)
    _imitate_access(real, copy)


def _imitate_access(real: str, copy: str) -> None:
    if not os.path.exists(real):  # a file of an earlier commit
        return
    state = os.stat(real)
    mode = stat.S_IMODE(state.st_mode)
    try:
        os.chown(copy, state.st_uid, state.st_gid)
    except OSError:  # it stays the user's, who must get what they had through its group
        mode |= sum(bit << 6 for bit in (os.R_OK, os.W_OK, os.X_OK) if os.access(real, bit))
    os.chmod(copy, mode)
