"""Copies, moves and removes files without filling in their holes."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress

_BLOCK = 1 << 20


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def walk(top: str) -> Iterator[str]:
    """`top` and everything below it, folders first. Links are not followed."""
    yield top
    if is_folder(top):
        with suppress(PermissionError):
            for name in os.listdir(top):
                yield from walk(os.path.join(top, name))


def copy_content(source: str, destination: str) -> None:
    """A destination that exists keeps its inode."""
    if sys.platform != "linux":  # elsewhere, SEEK_DATA can pass over data that is not yet on disk
        shutil.copyfile(source, destination)
        return
    with (
        open(os.open(source, os.O_RDONLY), "rb", buffering=0) as reading,
        open(os.open(destination, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as writing,
    ):
        for offset, block in _blocks(reading.fileno()):
            writing.seek(offset)
            writing.write(block)
        writing.truncate(os.fstat(reading.fileno()).st_size)


def copy_file(source: str, destination: str) -> None:
    if os.path.islink(source):
        os.symlink(os.readlink(source), destination)
    else:
        state = os.stat(source)
        copy_content(source, destination)
        os.chmod(destination, stat.S_IMODE(state.st_mode))
        os.utime(destination, ns=(state.st_atime_ns, state.st_mtime_ns))


def move(source: str, destination: str) -> None:
    """Rename, or else copy and remove."""
    try:
        os.rename(source, destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        if is_folder(source):
            mode = stat.S_IMODE(os.stat(source).st_mode)
            os.chmod(source, mode | stat.S_IRWXU)
            os.mkdir(destination)
            for name in os.listdir(source):
                move(os.path.join(source, name), os.path.join(destination, name))
            os.chmod(destination, mode)
            os.rmdir(source)
        else:
            copy_file(source, destination)
            os.unlink(source)


def remove_own_folder(folder: str) -> None:
    """One of scalelab's, whatever permissions the script or the kernel left in it."""
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.exists(folder):
        for path in filter(is_folder, walk(folder)):
            with suppress(OSError):
                os.chmod(path, stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def _blocks(descriptor: int) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while True:
        try:
            offset = os.lseek(descriptor, offset, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:  # only a hole is left
                return
            raise
        length = min(_BLOCK, os.lseek(descriptor, offset, os.SEEK_HOLE) - offset)
        if not (block := os.pread(descriptor, length, offset)):
            return
        yield offset, block
        offset += len(block)
