"""Lets a run reach the sockets that it has made itself, and no others."""

import errno
import os
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from .refusals import Refusals
from .tracer import Call, Handlers
from .unix_sockets import socket_path

# It would connect and send without a system call of its own.
MISSING_CALLS = ("io_uring_setup",)

# The C library asks these about users and hosts, and does without them.
_NAME_SERVICES = ("/nscd/", "/sss/", "/run/systemd/")
_MESSAGE = struct.Struct("PIPN32x")  # the start of `mmsghdr`: its address and its parts
_LONGEST_ADDRESS, _DNS_PORT, _LISTENING = 128, 53, "0A"

Host = IPv4Address | IPv6Address


class Network:
    def __init__(self, refusals: Refusals) -> None:
        self._refusals = refusals
        self._own: set[int] = set()
        """Inodes of the run's sockets."""
        self._own_names: set[bytes | tuple[int, int]] = set()
        """Of its Unix sockets: abstract names, and the identities of their files."""
        self._resolvers: set[int] = set()
        self.handlers: Handlers = {
            "bind": self._bind,
            "listen": self._claim,
            "connect": self._connect,
            "sendto": self._send_to,
            **dict.fromkeys(("sendmsg", "sendmmsg"), self._send_messages),
        }

    def _claim(self, call: Call) -> None:
        self._own.add(_inode(call))

    def _bind(self, call: Call) -> None:
        self._claim(call)
        address = _address(call, call.args[1], call.integer(2))
        if _family(address) == socket.AF_UNIX:
            call.on_success.append(lambda: self._own_names.add(_unix_name(call, address)))

    def _connect(self, call: Call) -> None:
        self._claim(call)
        address = _address(call, call.args[1], call.integer(2))
        if _is_name_server(address) and _protocol(call) == "udp":
            # Left unconnected, it can send nothing. But its question tells which host is wanted.
            self._resolvers.add(_inode(call))
            call.result = 0
        else:
            self._check(call, address)

    def _send_to(self, call: Call) -> None:
        address = _address(call, call.args[4], call.integer(5))
        self._send(call, address, partial(call.read, call.args[1], min(call.args[2], 512)))

    def _send_messages(self, call: Call) -> None:
        for number in range(call.integer(2) if call.name == "sendmmsg" else 1):
            header = call.read(call.args[1] + number * _MESSAGE.size, _MESSAGE.size)
            name, length, parts, _ = _MESSAGE.unpack(header.ljust(_MESSAGE.size, b"\0"))
            self._send(call, _address(call, name, length), partial(_first_part, call, parts))

    def _send(self, call: Call, address: bytes, content: Callable[[], bytes]) -> None:
        is_resolver = self._resolvers and _inode(call) in self._resolvers
        if is_resolver or _is_name_server(address):
            self._refusals.note_question(content())
            raise OSError(errno.ENETUNREACH, "Network is unreachable")
        if address:
            self._claim(call)
            self._check(call, address)

    def _check(self, call: Call, address: bytes) -> None:
        family = _family(address)
        if family == socket.AF_UNIX:
            if _unix_name(call, address) not in self._own_names:
                wanted = socket_path(address) or "@" + os.fsdecode(address[3:].rstrip(b"\0"))
                if not any(folder in wanted for folder in _NAME_SERVICES):
                    self._refusals.note(wanted)
                raise OSError(errno.ECONNREFUSED, "Connection refused")
        elif family in (socket.AF_INET, socket.AF_INET6):
            self._check_port(call, *_host_and_port(address))
        elif family != socket.AF_NETLINK and (family or call.name != "connect"):
            raise OSError(errno.ENETUNREACH, "Network is unreachable")

    def _check_port(self, call: Call, host: Host, port: int) -> None:
        protocol = _protocol(call)
        holders = _holders(protocol, host, port) if _is_local(host) else None
        if holders and holders <= self._own:
            self._refusals.withdraw(port)  # it had only come before its own server
            return
        # To sort a host's addresses, the C library connects a UDP socket to each and sends nothing.
        is_sorting = holders == set() and (protocol, call.name) == ("udp", "connect")
        if not (is_sorting or port == _DNS_PORT):
            self._refusals.note(f"[{host}]:{port}" if host.version == 6 else f"{host}:{port}")
        number = errno.ENETUNREACH if holders is None else errno.ECONNREFUSED
        raise OSError(number, os.strerror(number))


def _address(call: Call, pointer: int, length: int) -> bytes:
    return call.read(pointer, min(length, _LONGEST_ADDRESS)) if pointer and length > 0 else b""


def _first_part(call: Call, parts: int) -> bytes:
    start, length = struct.unpack("PN", call.read(parts, 16))
    return call.read(start, min(length, 512))


def _family(address: bytes) -> int:
    return int.from_bytes(address[:2], "little")


def _inode(call: Call) -> int:
    try:
        return os.stat(call.descriptor_path(call.integer(0))).st_ino
    except FileNotFoundError:
        raise OSError(errno.EBADF, "Bad file descriptor") from None


def _protocol(call: Call) -> str:
    name = os.getxattr(call.descriptor_path(call.integer(0)), "system.sockprotoname")
    return name.decode().lower().rstrip("\0").removesuffix("v6").removeprefix("mp")


def _unix_name(call: Call, address: bytes) -> bytes | tuple[int, int]:
    if not (path := socket_path(address)):
        return address
    state = os.stat(os.path.join(f"/proc/{call.thread}/cwd", path))
    return state.st_dev, state.st_ino


def _host_and_port(address: bytes) -> tuple[Host, int]:
    padded = address.ljust(24, b"\0")
    packed = padded[4:8] if _family(address) == socket.AF_INET else padded[8:24]
    return _unmapped(packed), int.from_bytes(padded[2:4], "big")


def _unmapped(packed: bytes) -> Host:
    host = ip_address(packed)
    return getattr(host, "ipv4_mapped", None) or host


def _is_name_server(address: bytes) -> bool:
    if _family(address) not in (socket.AF_INET, socket.AF_INET6):
        return False
    host, port = _host_and_port(address)
    with suppress(OSError):
        return port == _DNS_PORT and str(host) in Path("/etc/resolv.conf").read_text().split()
    return False


def _is_local(host: Host) -> bool:
    if host.is_loopback or host.is_unspecified:
        return True
    family = socket.AF_INET6 if host.version == 6 else socket.AF_INET
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((str(host), 9))  # this only asks for a route
        return ip_address(probe.getsockname()[0]) == host
    return False


def _holders(protocol: str, host: Host, port: int) -> set[int]:
    """The inodes of all sockets on this machine that could get what is sent there."""
    inodes = set()
    for table in (f"/proc/net/{protocol}", f"/proc/net/{protocol}6"):
        with suppress(FileNotFoundError), open(table) as rows:
            for _, local, _, state, *rest in map(str.split, rows):
                words, _, number = local.partition(":")
                if number == f"{port:04X}" and (protocol != "tcp" or state == _LISTENING):
                    each = [bytes.fromhex(words[at : at + 8])[::-1] for at in range(0, 32, 8)]
                    bound = _unmapped(b"".join(each))
                    if bound == host or bound.is_unspecified or host.is_unspecified:
                        inodes.add(int(rest[5]))
    return inodes
