"""Unix sockets that a run makes in the journal's view.

Their real paths would be too long for an address. So each gets a file in the view and an abstract
name, which stands in for its path in every call.
"""

import errno
import os
import socket
import stat
import struct
from contextlib import suppress
from functools import partial

from .journal import Journal
from .redirect import Redirect
from .tracer import Call, Handlers

_FAMILY, _LONGEST_ADDRESS = struct.pack("H", socket.AF_UNIX), 110


def socket_path(address: bytes) -> str:
    """Empty for an abstract name, and for another family."""
    return os.fsdecode(address[2:].partition(b"\0")[0]) if address[:2] == _FAMILY else ""


class UnixSockets:
    def __init__(self, journal: Journal, redirect: Redirect) -> None:
        self._journal, self._redirect = journal, redirect
        self._abstract: dict[tuple[int, int], bytes] = {}
        self._given: dict[str, bytes] = {}
        self.handlers: Handlers = {
            "bind": self._bind,
            "connect": partial(self._reach, 1),
            "sendto": partial(self._reach, 4),
            "getsockname": self._tell_name,
        }

    def _bind(self, call: Call) -> None:
        address = call.read(call.args[1], min(call.integer(2), _LONGEST_ADDRESS))
        if not (path := socket_path(address)):
            return
        found = self._redirect.find(call, path, follows=False)
        if self._redirect.is_shared(found.path):
            return
        try:
            os.mknod(file := self._journal.make_room(found.path), stat.S_IFSOCK | 0o700)
        except FileExistsError:
            raise OSError(errno.EADDRINUSE, "Address already in use") from None
        name = _FAMILY + b"\0scalelab-" + os.urandom(8).hex().encode()
        self._abstract[_identity(file)] = name
        self._given[os.readlink(call.descriptor_path(call.integer(0)))] = address
        _set_address(call, 1, name)

    def _reach(self, index: int, call: Call) -> None:
        if not (self._abstract and call.args[index]):
            return
        address = call.read(call.args[index], min(call.integer(index + 1), _LONGEST_ADDRESS))
        with suppress(OSError, KeyError):
            if path := socket_path(address):
                found = self._redirect.find(call, path, follows=True)
                name = self._abstract[_identity(self._journal.locate(found.path))]
                _set_address(call, index, name)

    def _tell_name(self, call: Call) -> None:
        if address := self._given.get(os.readlink(call.descriptor_path(call.integer(0)))):
            (room,) = struct.unpack("I", call.read(call.args[2], 4))
            address = _FAMILY + os.fsencode(socket_path(address)) + b"\0"
            call.write(call.args[1], address[:room])
            call.write(call.args[2], struct.pack("I", len(address)))
            call.result = 0


def _identity(file: str) -> tuple[int, int]:
    state = os.stat(file)
    return state.st_dev, state.st_ino


def _set_address(call: Call, index: int, address: bytes) -> None:
    call.point_at(index, address)
    call.args[index + 1] = len(address)
