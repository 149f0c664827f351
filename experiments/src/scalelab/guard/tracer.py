"""Pauses a run at the system calls that its filter picks, and lets handlers change or answer them.

It takes ptrace, and not seccomp's notifications: those cannot change an argument, need a newer
kernel, and let any signal, the sampler's too, fail the call that waits for them.
"""

import ctypes
import errno
import os
import signal
import struct
from collections.abc import Callable, Mapping
from contextlib import suppress

from . import linux
from .syscalls import numbers_on, this_processor

_CONTINUE, _UNTIL_RETURN, _SEIZE, _LISTEN = 7, 24, 0x4206, 0x4208
_GET_REGISTERS, _SET_REGISTERS, _GENERAL, _ARM_CALL_NUMBER = 0x4204, 0x4205, 1, 0x404
# Mark returns; follow forks, vforks, threads and execs; obey the filter; kill them all if we die.
_OPTIONS = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000
_EXEC_EVENT, _FILTER_EVENT, _STOP_EVENT, _RETURN_SIGNAL = 4, 7, 128, signal.SIGTRAP | 0x80
_ALL_THREADS, _NO_CALL, _RED_ZONE, _LONGEST_PATH = 0x40000000, -1, 128, 4096


class Call:
    """One system call that has not run yet. `args` may be changed."""

    def __init__(self, thread: int, name: str, args: list[int], stack: int) -> None:
        self.thread, self.name, self.args = thread, name, args
        self.result: int | None = None
        """Set it to answer the call, which then runs only if its `name` has been changed."""
        self.on_success: list[Callable[[], None]] = []
        self._free = stack - _RED_ZONE

    def integer(self, index: int) -> int:
        """An `int` argument leaves the upper half of its register undefined."""
        return ctypes.c_int(self.args[index]).value

    def path(self, index: int) -> str:
        return os.fsdecode(self.read(self.args[index], _LONGEST_PATH).partition(b"\0")[0])

    def read(self, address: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        except OSError:
            raise OSError(errno.EFAULT, "Bad address") from None
        finally:
            os.close(memory)

    def write(self, address: int, content: bytes) -> None:
        memory = os.open(f"/proc/{self.thread}/mem", os.O_WRONLY)
        try:
            if content and os.pwrite(memory, content, address) < len(content):
                raise OSError(errno.EFAULT, "Bad address")
        finally:
            os.close(memory)

    def point_at(self, index: int, content: bytes) -> None:
        """The content goes below the caller's stack, so that its own memory stays as it is."""
        self._free = (self._free - len(content)) & ~7
        self.write(self._free, content)
        self.args[index] = self._free

    def descriptor_path(self, descriptor: int) -> str:
        """The link in /proc that leads to what it stands for."""
        name = "cwd" if descriptor == linux.AT_FDCWD else f"fd/{descriptor}"
        return f"/proc/{self.thread}/{name}"


Handlers = Mapping[str, Callable[[Call], None]]
"""By the name of the call. One that raises `OSError` fails the call with that error."""


class Tracer:
    def __init__(self, process: int) -> None:
        self.threads = {process}
        self._process, self._processor = process, this_processor()
        self._numbers = numbers_on(self._processor)
        self._names = {number: name for name, number in self._numbers.items()}
        self._unfinished: dict[int, tuple[Call, list[int]]] = {}
        self._registers = (ctypes.c_int64 * 34)()
        self._vector = (ctypes.c_size_t * 2)(ctypes.addressof(self._registers), 8 * 34)
        linux.ptrace(_SEIZE, process, 0, _OPTIONS)

    def follow(self, *handlers: Handlers) -> int:
        """Until the first process ends. Returns its wait status."""
        while True:
            thread, status = os.waitpid(-1, _ALL_THREADS)
            if os.WIFSTOPPED(status):
                self.threads.add(thread)
                with suppress(ProcessLookupError):  # it was killed meanwhile
                    self._on_stop(thread, status >> 16, os.WSTOPSIG(status), handlers)
                continue
            self.threads.discard(thread)
            self._unfinished.pop(thread, None)
            if thread == self._process:
                return status

    def kill_all(self) -> None:
        """Also those that began a session of their own, or that are only just starting."""
        doomed = self.threads
        with suppress(ChildProcessError):
            while True:
                for thread in doomed:
                    with suppress(ProcessLookupError):
                        os.kill(thread, signal.SIGKILL)
                thread, status = os.waitpid(-1, _ALL_THREADS)
                doomed = {thread} if os.WIFSTOPPED(status) else set()

    def _on_stop(
        self, thread: int, event: int, number: int, handlers: tuple[Handlers, ...]
    ) -> None:
        request, passed_on = _CONTINUE, 0
        if event == _FILTER_EVENT:
            request = self._on_call(thread, handlers)
        elif event == _EXEC_EVENT:
            self._unfinished.pop(thread, None)
        elif event == _STOP_EVENT and number != signal.SIGTRAP:  # as by Ctrl-Z
            request = _LISTEN
        elif number == _RETURN_SIGNAL:
            self._on_return(thread)
        elif not event:
            passed_on = number
        linux.ptrace(request, thread, 0, passed_on)

    def _on_call(self, thread: int, handlers: tuple[Handlers, ...]) -> int:
        processor, registers = self._processor, self._registers
        self._transfer(_GET_REGISTERS, thread)
        name = self._names.get(registers[processor.number], "")
        given = [registers[place] for place in processor.arguments]
        call = Call(thread, name, [*given], registers[processor.stack])
        try:
            for each in handlers:
                if name in each and call.result is None:
                    each[name](call)
        except OSError as error:
            call.name, call.result = name, -(error.errno or errno.EIO)
        if call.result is not None and call.name == name:
            registers[processor.result] = call.result
            self._switch_call(thread, _NO_CALL)
            return _CONTINUE
        if call.args == given and not call.on_success:
            return _CONTINUE
        for place, value in zip(processor.arguments, call.args, strict=True):
            registers[place] = value
        self._switch_call(thread, self._numbers[call.name])
        self._unfinished[thread] = call, given
        return _UNTIL_RETURN

    def _on_return(self, thread: int) -> None:
        """The caller expects its registers as they were, and so does a restart after a signal."""
        call, given = self._unfinished.pop(thread)
        self._transfer(_GET_REGISTERS, thread)
        result = self._registers[self._processor.result]
        if result >= 0:
            result = result if call.result is None else call.result
            with suppress(OSError):
                for action in call.on_success:
                    action()
        for place, value in zip(self._processor.arguments, given, strict=True):
            self._registers[place] = value
        self._registers[self._processor.result] = result
        self._transfer(_SET_REGISTERS, thread)

    def _switch_call(self, thread: int, number: int) -> None:
        if os.uname().machine == "aarch64":
            value = ctypes.c_int(number)
            vector = ctypes.create_string_buffer(struct.pack("PN", ctypes.addressof(value), 4))
            linux.ptrace(_SET_REGISTERS, thread, _ARM_CALL_NUMBER, ctypes.addressof(vector))
        else:
            self._registers[self._processor.number] = number
        self._transfer(_SET_REGISTERS, thread)

    def _transfer(self, request: int, thread: int) -> None:
        linux.ptrace(request, thread, _GENERAL, ctypes.addressof(self._vector))
