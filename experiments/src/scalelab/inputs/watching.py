"""Inside the work's own process: leads its reads to the frozen files, and notes what it looks at.

A note is appended to a file at once, since the process may be killed, and its children write too.
"""

from __future__ import annotations

import _imp
import builtins
import io
import os
import sys
from importlib.machinery import SourceFileLoader

from .askers import OURS, STANDARD_LIBRARY, who_asks
from .frozen import Frozen
from .versions import listing_of, status_of, version_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

NOTES, FROZEN, ROOTS = "SCALELAB_NOTES", "SCALELAB_FROZEN", "SCALELAB_ROOTS"
ALL_VARIABLES, IS_COPY = "*", "frozen"
MOST_NOTES = 10_000

_INSTALLED = ("/site-packages/", "/dist-packages/", "/__pycache__", "/torchinductor_")
_SYSTEM = ("/dev/", "/etc/", "/lib/", "/proc/", "/sys/", "/System/", "/usr/lib", "/usr/share/")
# These ask for a path's status, and use no more of it than whether it is there and what it is.
_PROBES = {
    *("exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir", "is_symlink"),
    *("realpath", "_joinrealpath", "resolve"),
}
_CHANGES = {"os.remove": [0], "os.rename": [0, 1], "os.truncate": [0], "os.symlink": [1]}
_FREQUENT_EVENTS = {"builtins.id", "object.__getattr__", "sys._getframe"}
# Python reads its main script in C. So one that was edited is started anew, by this.
_RUN_SCRIPT = (
    "import sys, os.path; del sys.argv[0]; __file__ = os.path.abspath(sys.argv[0]); "
    "sys.path[0] = os.path.dirname(os.path.realpath(__file__)); del sys, os; "
    "exec(compile(open(__file__, 'rb').read(), __file__, 'exec'))"
)
_stat, _open, _fspath = os.stat, io.open, os.fspath


class Watch:
    def __init__(self, notes: str, frozen: Frozen, roots: list[str]) -> None:
        """`roots` are the user's folders, which may themselves lie in hidden or system ones."""
        self._notes, self._frozen = notes, frozen
        self._roots: list[str] = []
        self._owned: dict[str, str] = {}
        """What `_own` said of whole paths. Libraries ask for the same ones again and again."""
        self.begin(roots, counts_libraries=True)

    def begin(self, roots: list[str], *, counts_libraries: bool) -> None:
        """Without `counts_libraries`, only what is done for the user's code is noted."""
        if (folders := [f"{root}/" for root in roots]) != self._roots:
            self._roots, self._owned = folders, {}
        self._counts_libraries, self._seen = counts_libraries, {("", "")}

    def install(self) -> None:
        sys.addaudithook(self._on_event)
        by_name = {"stat": self._status, "lstat": self._status, "access": self._access}
        for name, method in by_name.items():
            setattr(os, name, watched := _StandIn(plain := getattr(os, name), method))
            for supporting in (each for key, each in vars(os).items() if key[:9] == "supports_"):
                if isinstance(supporting, set) and plain in supporting:
                    supporting.add(watched)
        self._watch_paths_in_libraries()
        builtins.open = io.open = _StandIn(io.open, self._open)
        io.open_code = _StandIn(io.open_code, lambda plain, path: plain(self._code(path)))
        if "tokenize" in sys.modules:
            vars(sys.modules["tokenize"])["_builtin_open"] = io.open
        self._watch_imports()
        self._watch_variables()

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _FREQUENT_EVENTS:
            return
        try:
            if event == "open":
                is_read = arguments[2] & os.O_ACCMODE != os.O_WRONLY
                if is_read and not arguments[2] & (os.O_TRUNC | os.O_EXCL):
                    self._note_path("file", arguments[0])
                if arguments[2] & os.O_ACCMODE != os.O_RDONLY:
                    self._note_writing(arguments[0])
            elif event in ("os.listdir", "os.scandir"):
                self._note_path("folder", "." if arguments[0] is None else arguments[0])
            elif event in _CHANGES and not (event == "os.remove" and arguments[1] > 0):
                for position in _CHANGES[event]:
                    self._note_writing(arguments[position])
            elif event == "os.mkdir" and (path := self._own(arguments[0])):
                if not status_of(path):
                    self._note("made", path)
                    if self._frozen.hides(path):
                        self._frozen.add_folder(path)
            elif event == "sqlite3.connect":
                self._note_path("file", arguments[0])
            elif event == "import" and (path := self._own(arguments[1])):  # a compiled module
                self._note("file", path, version_of(path))
            elif event in ("subprocess.Popen", "os.system", "socket.connect"):
                self._note_doubt(event, arguments)
            elif event == "cpython.run_file":
                self._run_frozen(arguments[0])
        except OSError:
            return  # The work will meet the same error itself, or has outlived its command.

    def _own(self, given: Any) -> str:
        """The whole path. Empty for the system's and libraries' files, and for hidden folders'."""
        try:
            path = _fspath(given)
            path = path if isinstance(path, str) else os.fsdecode(path)
            path = path if path[:1] == "/" else os.path.abspath(path)
        except (OSError, TypeError):
            return ""
        if (own := self._owned.get(path)) is None:
            self._owned = self._owned if len(self._owned) < MOST_NOTES else {}
            own = self._owned[path] = self._if_users(os.path.normpath(path))
        return own

    def _if_users(self, path: str) -> str:
        if any(part in path for part in _INSTALLED) or path.startswith((STANDARD_LIBRARY, OURS)):
            return ""
        inside = next((path[len(r) - 1 :] for r in self._roots if path.startswith(r)), "")
        is_foreign = not inside and path.startswith(_SYSTEM)
        is_hidden = "/." in (inside or path).rpartition("/")[0]
        return "" if is_foreign or is_hidden or "\0" in path or path == self._notes else path

    def _note(self, kind: str, subject: str, value: str = "") -> None:
        if (kind, subject) in self._seen:
            return
        if len(self._seen) >= MOST_NOTES and kind != "doubt":
            self._note("doubt", f"it looks at over {MOST_NOTES:,} files")
            return
        self._seen.add((kind, subject))
        note = os.fsencode(f"{os.getpid()}\0{kind}\0{subject}\0{value}\0")
        try:
            descriptor = os.open(self._notes, os.O_WRONLY | os.O_APPEND)
        except FileNotFoundError:
            return
        try:
            os.write(descriptor, note)
        except OSError:  # such as on a full disk. Notes that are gone show that some are missing.
            os.unlink(self._notes)
        finally:
            os.close(descriptor)

    def _note_path(self, kind: str, given: object) -> None:
        path = self._own(given)
        if not path or (kind, path) in self._seen or not self._counts(who_asks()):
            return
        if kind == "file" and self._frozen.is_copied(path):
            self._note(kind, path, IS_COPY)
        elif kind == "folder":
            self._seen.add((kind, path))  # or its own listing would be noted, without end
            names = listing_of(path)
            self._seen.discard((kind, path))
            self._note(kind, path, names)
        else:
            self._note(kind, path, version_of(self._frozen.source(path)))

    def _note_writing(self, given: object) -> None:
        if path := self._own(given):
            self._rescue_edit(path)
            if self._frozen.source(path) != path or self._frozen.hides(path):
                self._frozen.thaw(path)
            self._frozen.thaw_below(path)
            if ("wrote", path) not in self._seen and self._counts(who_asks()):
                self._note("wrote", path)

    def _rescue_edit(self, path: str) -> None:
        """The work has only seen the frozen file, so what it writes lacks any edit since."""
        if not (self._frozen.is_copied(path) and status_of(path)):
            return
        if (edited := _read(path)) != _read(self._frozen.source(path)):
            copy = f"{path}.edited-{os.urandom(3).hex()}"
            with _open(copy, "xb") as file:
                file.write(edited)
            self._note("doubt", f"it replaces {path}, whose later edit is kept as {copy}")

    def _note_variable(self, name: str) -> None:
        if ("variable", name) not in self._seen and self._counts(who_asks()):
            self._note("variable", name)

    def _note_doubt(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Libraries start programs to ask about the machine, and hooks report to trackers."""
        if not self._counts_libraries or (asker := who_asks()) in ("import", "hook"):
            return
        if event == "socket.connect":
            if isinstance(arguments[1], tuple):
                self._note("doubt", "it uses the network")
        elif asker == "user":
            words = [arguments[0]] if event == "os.system" else arguments[1]
            is_shell = event == "os.system" or arguments[0] == "/bin/sh"
            command = os.fsdecode(words[-1]).split() if is_shell else [os.fsdecode(arguments[0])]
            program = os.path.basename("".join(command[:1]))
            if not program.startswith(("python", "torchrun")):  # those are watched too
                self._note("doubt", f"it starts {program}, which may read anything")

    def _counts(self, asker: str) -> bool:
        return asker != "import" and (self._counts_libraries or asker != "library")

    def _status(self, plain: Callable[..., Any], path: Any, **options: Any) -> Any:
        own = self._own(path) if options.get("dir_fd") is None else ""
        if own and not self._is_above_the_work(own):
            caller = sys._getframe(2)
            names = {caller.f_code.co_name}
            while caller.f_code.co_name in ("stat", "lstat") and caller.f_back:
                names.add((caller := caller.f_back).f_code.co_name)
            self._note_path("size" if _PROBES.isdisjoint(names) else "path", own)
            source = self._frozen.source(own)
            if self._frozen.hides(own) or (source != own and not status_of(source)):
                raise FileNotFoundError(2, os.strerror(2), path)
            if plain is _stat and self._frozen.is_copied(own):
                return plain(source)
        return plain(path, **options)

    def _is_above_the_work(self, path: str) -> bool:
        """Such a folder is there for as long as the work is, and every resolved path passes it."""
        inside = path.rstrip("/") + "/"
        return any(folder.startswith(inside) for folder in (*self._roots, sys.prefix + "/"))

    def _access(self, plain: Callable[..., Any], path: Any, *rest: Any, **options: Any) -> Any:
        self._note_path("path", path)
        return plain(path, *rest, **options)

    def _watch_paths_in_libraries(self) -> None:
        """A native library reads unseen, but its Python side is seen to take the path."""

        def fspath(path: Any) -> Any:  # torch's compiler insists on a function
            text, caller = _fspath(path), sys._getframe(1)
            if (code := caller.f_code).co_name == "expanduser" and caller.f_back:
                code = caller.f_back.f_code
            file = code.co_filename
            if "-packages/" in file and not file.startswith(OURS) and version_of(self._own(text)):
                self._note_path("named", text)
            return text

        fspath.__module__, fspath.__qualname__, os.fspath = "os", "fspath", fspath

    def _open(self, plain: Callable[..., Any], file: Any, *rest: Any, **options: Any) -> Any:
        mode = rest[0] if rest else options.get("mode", "r")
        is_plain_read = isinstance(mode, str) and not mode.strip("rbt") and "opener" not in options
        if is_plain_read and len(rest) < 7 and (own := self._own(file)):
            source = self._code(own) if own.endswith(".py") else self._frozen.source(own)
            if source != own and status_of(source):
                options["opener"] = lambda _, flags: os.open(source, flags)  # It keeps its name.
            elif source != own:
                self._note_path("file", own)
                raise FileNotFoundError(2, os.strerror(2), file)
        return plain(file, *rest, **options)

    def _code(self, given: str) -> str:
        """Code from outside the command's own folders is frozen when it is first read."""
        path = self._own(given)
        if not path.endswith(".py") or not status_of(self._frozen.source(path)):
            return given
        self._note("file", path, IS_COPY)
        self._frozen.add(path)
        return self._frozen.source(path)

    def _watch_imports(self) -> None:
        loader: Any = SourceFileLoader
        get_data, path_stats = loader.get_data, loader.path_stats

        def stats_by_content(instance: object, path: str) -> Any:
            """Bytecode is kept by its source's time, which two quick edits can share."""
            if (source := self._code(path)) == path:
                return path_stats(instance, path)
            content = _read(source)
            checksum = int.from_bytes(_imp.source_hash(0, content)[:4], "little")
            return {"mtime": checksum, "size": len(content)}

        sys.meta_path.append(self)
        loader.path_stats = stats_by_content
        loader.get_data = lambda instance, path: get_data(instance, self._code(path))

    def find_spec(self, name: str, folders: Any = None, target: object = None) -> Any:
        """The last resort of an import: a module that has been renamed or deleted meanwhile."""
        for folder in folders or sys.path:
            for ending in ("/__init__.py", ".py"):
                file = os.path.abspath(f"{folder or '.'}/{name.rpartition('.')[2]}{ending}")
                if self._own(file) and self._frozen.is_copied(file):
                    from importlib.util import spec_from_file_location

                    return spec_from_file_location(name, file)
        return None

    def _watch_variables(self) -> None:
        environment: Any = type(os.environ)
        look_up, names = environment.__getitem__, environment.__iter__

        def watched_look_up(instance: object, name: Any) -> Any:
            if isinstance(name, (str, bytes)):
                self._note_variable(os.fsdecode(name))
            return look_up(instance, name)

        def watched_names(instance: object) -> Iterator[Any]:
            self._note_variable(ALL_VARIABLES)
            return names(instance)  # type: ignore[no-any-return]

        environment.__getitem__, environment.__iter__ = watched_look_up, watched_names

    def _run_frozen(self, script: str) -> None:
        source = self._code(script)
        if source != script and not (status_of(script) and _read(script) == _read(source)):
            options = getattr(sys, "orig_argv", sys.argv)[1 : -len(sys.argv)]
            os.execv(sys.executable, [sys.executable, *options, "-c", _RUN_SCRIPT, *sys.argv])


class _StandIn:
    """For a built-in function. Like one, it pickles by name and never becomes a method."""

    def __init__(self, plain: Callable[..., Any], watched: Callable[..., Any]) -> None:
        self.__wrapped__, self._watched = plain, watched
        self.__name__ = self.__qualname__ = plain.__name__
        self.__module__ = "io" if "open" in plain.__name__ else "os"

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._watched(self.__wrapped__, *arguments, **options)

    def __reduce__(self) -> str:
        return self.__name__


def _read(path: str) -> bytes:
    with _open(path, "rb") as file:
        return file.read()


def variables_for_children(notes: str, frozen: Frozen, roots: list[str]) -> dict[str, str]:
    """With these, every Python that starts is watched."""
    startup = os.path.join(os.path.dirname(__file__), "startup")
    others = os.getenv("PYTHONPATH", "").split(os.pathsep)
    search_path = os.pathsep.join([startup, *(f for f in others if f and f != startup)])
    return {"PYTHONPATH": search_path, NOTES: notes, FROZEN: frozen.folder, ROOTS: "\n".join(roots)}
