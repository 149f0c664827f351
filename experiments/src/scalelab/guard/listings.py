"""Lists a real folder that the run has changed: its real entries and the new ones, together."""

import os
import stat
import struct
from pathlib import Path

from .journal import Journal
from .lookup import Lookup
from .tracer import Call

# How far a listing has got is kept as the descriptor's position, counted from here. A listing that
# the kernel began, before the folder was changed, is at another position, and is left to it.
_FIRST_POSITION = 0x5CA1_0000
_HEADER = struct.Struct("=QqHB")


class Listings:
    def __init__(self, journal: Journal, lookup: Lookup) -> None:
        self._journal, self._lookup = journal, lookup
        self._names: dict[str, list[str]] = {}
        """Only ever added to, so that a position keeps its meaning while entries are removed."""

    def on_call(self, call: Call) -> None:
        descriptor, address, room = call.integer(0), call.args[1], call.integer(2)
        folder = self._lookup.find(call, descriptor, "", follows=True).path
        is_real = not self._journal.owns(os.readlink(call.descriptor_path(descriptor)))
        if not (is_real and folder in self._journal.origins):
            return
        position = int(Path(f"/proc/{call.thread}/fdinfo/{descriptor}").read_bytes().split()[1])
        names = self._names.setdefault(folder, [".", ".."])
        if not position:
            names[:] = dict.fromkeys([*names, *self._journal.names(folder)])
            position = _FIRST_POSITION
        if not 0 <= position - _FIRST_POSITION <= len(names):
            return
        listed = bytearray()
        for at in range(position - _FIRST_POSITION, len(names)):
            entry = self._entry(folder, names[at], position + 1)
            if len(listed) + len(entry) > room:
                break
            listed += entry
            position += 1
        call.write(address, bytes(listed))
        call.name, call.args[1:3], call.result = "lseek", [position, os.SEEK_SET], len(listed)

    def _entry(self, folder: str, name: str, next_position: int) -> bytes:
        try:
            state = os.lstat(self._journal.locate(f"{folder}/{name}"))
        except OSError:
            return b""
        text = os.fsencode(name)
        length = (_HEADER.size + len(text) + 8) & ~7
        kind = stat.S_IFMT(state.st_mode) >> 12
        return (_HEADER.pack(state.st_ino, next_position, length, kind) + text).ljust(length, b"\0")
