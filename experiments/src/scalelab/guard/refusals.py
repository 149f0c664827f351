"""The addresses that a run was kept from, and whether it does anything but wait for one."""

import os
import time
from contextlib import suppress
from pathlib import Path

_MOST_ADDRESSES = 20
_HOST_QUESTIONS = (1, 28, 33)  # A, AAAA and SRV
# A run that has tried one address this often, over this long, and has used this share of a core
# meanwhile, is waiting for it. Some libraries would go on for minutes, and some scripts for ever.
_LEAST_TRIES, _PATIENCE_SECONDS, _IDLE_SHARE = 4, 5.0, 0.1
# One try can be several calls, such as one for each address of a host.
_ONE_TRY_SECONDS = 0.05


class WaitingForNetworkError(Exception):
    pass


class Refusals:
    def __init__(self) -> None:
        self.threads: set[int] = set()
        """The run's."""
        self._tries: dict[str, list[tuple[float, float]]] = {}

    @property
    def addresses(self) -> list[str]:
        return [*self._tries]

    def note(self, address: str) -> None:
        if address not in self._tries and len(self._tries) >= _MOST_ADDRESSES:
            del self._tries[next(iter(self._tries))]
        tries, now = self._tries.setdefault(address, []), time.monotonic()
        if tries and now - tries[-1][0] < _ONE_TRY_SECONDS:
            return
        tries.append((now, self._cpu_seconds()))
        seconds, cpu = now - tries[0][0], tries[-1][1] - tries[0][1]
        if len(tries) >= _LEAST_TRIES and seconds >= _PATIENCE_SECONDS:
            if cpu < _IDLE_SHARE * seconds:
                raise WaitingForNetworkError
            del tries[:-1]

    def note_question(self, message: bytes) -> None:
        """One to a name server. It is asked again with each search domain added."""
        name = host_asked_for(message)
        if name and name.partition(".")[0] != os.uname().nodename.partition(".")[0]:
            self.note(next((seen for seen in self._tries if name.startswith(f"{seen}.")), name))

    def withdraw(self, port: int) -> None:
        self._tries = {a: tries for a, tries in self._tries.items() if not a.endswith(f":{port}")}

    def _cpu_seconds(self) -> float:
        """With that of children that have ended."""
        ticks = 0
        for process in {*map(str, self.threads)}.intersection(os.listdir("/proc")):
            with suppress(OSError):
                fields = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()
                ticks += sum(map(int, fields[11:15]))
        return ticks / os.sysconf("SC_CLK_TCK")


def host_asked_for(message: bytes) -> str:
    """Empty if this DNS message asks for something else, such as the name of an address."""
    labels, at = [], 12
    while at < len(message) and (length := message[at]):
        labels.append(message[at + 1 : at + 1 + length].decode(errors="replace"))
        at += 1 + length
    kind = int.from_bytes(message[at + 1 : at + 3], "big")
    return ".".join(labels) if kind in _HOST_QUESTIONS else ""
