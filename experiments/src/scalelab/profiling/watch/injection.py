"""Has a running Python run some code, by way of `memray attach`'s use of a debugger.

It is a process of its own, in a session of its own: a debugger that is killed half-way leaves its
breakpoints behind, and the job would die of them. The code comes on standard input, and what went
wrong goes to standard output.
"""

import signal
import socket
import sys

import psutil
from memray.commands.attach import debugger_inject, recvall

_PATIENCE = 15


def _call_off(*_: object) -> None:
    """Asked like this, a debugger takes its breakpoints out."""
    for debugger in psutil.Process().children():
        debugger.terminate()
    print(f"It let nobody in for {_PATIENCE} s. If it is asleep, try again when it works.")


def _inject(debugger: str, pid: int, code: bytes) -> str:
    signal.signal(signal.SIGALRM, _call_off)
    with socket.create_server(("127.0.0.1", 0)) as server:
        signal.alarm(_PATIENCE)
        problem = debugger_inject(debugger, pid, server.getsockname()[1], verbose=False)
        if not signal.alarm(0) or problem:
            return problem or ""
        server.settimeout(_PATIENCE)
        with server.accept()[0] as job:
            job.sendall(code)
            job.shutdown(socket.SHUT_WR)
            return recvall(job)


if __name__ == "__main__":
    print(_inject(sys.argv[1], int(sys.argv[2]), sys.stdin.buffer.read()), end="")
