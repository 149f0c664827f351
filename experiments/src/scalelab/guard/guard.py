"""Chooses the guard that this system allows, plans each run under it, and reads what that did."""

import os
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import source_from_cache
from typing import Literal

from scalelab.errors import BadInputError

from .changes import Changes, compare_surveys, read_clone, read_journal, read_overlay, survey
from .files import is_folder, remove_own_folder
from .layers import Layers, clear_abandoned, homes
from .mounts import is_within
from .offline import network_advice, offline_variables
from .places import foreign_entries, writable_places
from .plan import GuardName, Plan, Report
from .selftest import why_not
from .written import WrittenFiles, is_in_environment, place_if_free, user_cache

GuardChoice = Literal["auto", "overlay", "journal"]

# An overlay copies the files of other owners for each run.
_MOST_FOREIGN_BYTES = 64 << 20
_OVERLAY_ERRORS = ("Read-only file system", "Value too large for", "cross-device", "resource busy")


@dataclass(frozen=True)
class Allowed:
    """The risks that the user has accepted."""

    network: bool = False
    overwrite: bool = False


NOTHING = Allowed()


class Guard:
    def __init__(
        self,
        cwd: str,
        written: WrittenFiles,
        allowed: Allowed,
        choice: GuardChoice = "auto",
        named: Sequence[str] = (),
        keeps_cache: bool = False,
    ) -> None:
        """`named` are paths that the script is known to use. With `keeps_cache`, the files that a
        run adds to the user's cache stay, so that the next need not make them again."""
        self._cwd, self._written, self._allowed = os.path.realpath(cwd), written, allowed
        self._cache = [user_cache()] if keeps_cache and not is_within(cwd, user_cache()) else []
        self._named, self._places, self._foreign = named, list[str](), list[str]()
        self._kept: tuple[str, Changes] | None = None
        self.variables = {} if allowed.network else offline_variables()
        """For the environment of each run, and of whatever imports its libraries."""
        for _ in clear_abandoned():
            pass
        self.name: GuardName = self._choose(choice)
        self._before = survey(self._cwd) if allowed.overwrite else {}

    def plan(
        self, shared: Iterable[str], stand_ins: Mapping[str, str | None] | None = None
    ) -> Plan:
        """A file whose stand-in is None is hidden."""
        self._started_ns, stand_ins = time.time_ns(), stand_ins or {}
        shown = {path: other for path, other in stand_ins.items() if other}
        plan = self._plan(self.name, [*map(os.path.realpath, shared)], shown)
        return replace(plan, hidden=[path for path in stand_ins if path not in shown])

    def collect(self, plan: Plan, report: Report, keeps_new_files: bool) -> None:
        self._written.refused.update(dict.fromkeys(report.refused))
        self._written.notes += [
            f"{path} was open for reading when the script first wrote to it. Under the journal, "
            "that reader goes on seeing it as it was."
            for path in report.stale
        ]
        changes = self._read_changes(plan, report, keeps_new_files)
        self._keep_caches(changes)
        self._written.note(changes.existing, "restored")
        discarded: str | None = plan.folder
        if keeps_new_files:
            discarded, self._kept = self._kept and self._kept[0], (plan.folder, changes)
        if discarded:
            remove_own_folder(discarded)

    def advice(self, report: Report, last_output: str) -> str:
        """For a run that has failed: how the guard may have caused that."""
        said = [] if self._allowed.network else [network_advice(report, last_output)]
        if self.name == "overlay" and any(error in last_output for error in _OVERLAY_ERRORS):
            said.append("The overlay may have caused this error. Try --guard journal.")
        if self.name == "journal" and sys.platform == "darwin" and "permitted" in last_output:
            said.append(
                "On macOS it may write only by paths relative to its working folder, and in "
                "$TMPDIR. --overwrite (OVERWRITE=1) lets it write anywhere, to your real files."
            )
        return "\n".join(filter(None, said))

    def close(self, delivers: bool, may_stay: bool) -> None:
        if self._allowed.overwrite:
            changes = compare_surveys(self._before, self._cwd, self._cwd)
            own = str(self._written.run_folder.resolve())
            self._written.note(changes.existing, "overwritten")
            self._written.note((path for path in changes.new if not is_within(path, own)), "new")
        elif self._kept and delivers:
            self._written.deliver(self._kept[1], self._cwd, may_stay)
        self._layers.remove()

    def _choose(self, choice: GuardChoice) -> GuardName:
        name: GuardName = "none" if self._allowed.overwrite else "journal"
        if choice != "journal" and not self._allowed.overwrite:
            if not (reason := self._try_overlay()):
                return "overlay"
            if choice == "overlay":
                raise BadInputError(f"--guard overlay: {reason}. Use --guard journal.")
            self._written.notes.append(f"The overlay was not used, because {reason}.")
        if reason := self._try(name):
            raise BadInputError(
                f"The script was not started, since nothing here can keep it from your files and "
                f"the network ({reason}). On Linux that takes ptrace and seccomp: leave any "
                "debugger, set kernel.yama.ptrace_scope to 1 or 0, or give the container "
                "--cap-add SYS_PTRACE. Or accept both risks, with --overwrite --network "
                "(OVERWRITE=1 NETWORK=1)."
            )
        return name

    def _try_overlay(self) -> str | None:
        if sys.platform != "linux":
            return "only Linux has one"
        self._places = writable_places([self._cwd, *self._named, *homes()[:1]])
        self._foreign = foreign_entries(self._places, self._cwd, self._named)
        files = [path for path in self._foreign if not is_folder(path)]
        if sum(map(os.path.getsize, files)) > _MOST_FOREIGN_BYTES:
            return f"it cannot change files of other owners or groups, such as {files[0]}"
        reason = self._try("overlay")
        return reason and f"this system allows none ({reason})"

    def _try(self, name: GuardName) -> str | None:
        """Not every file system can hold an overlay's upper layer, so it tries each home."""
        reasons = []
        for home in homes():
            self._layers = Layers(home)
            plan, spare = self._plan(name, [], {}), self._layers.new_layer()
            if not (reason := plan.guards_anything and why_not(plan, self._cwd, spare)):
                return None
            self._layers.remove()
            reasons.append(reason)
            if name != "overlay" or reason.startswith(("unshare", "ptrace")):
                break
        return next(iter(reasons), "no temporary folder can be written to")

    def _plan(self, name: GuardName, shared: list[str], stand_ins: dict[str, str]) -> Plan:
        layer, network = self._layers.new_layer(), self._allowed.network
        return Plan(name, network, layer, shared, stand_ins, self._places, self._foreign)

    def _read_changes(self, plan: Plan, report: Report, keeps_new_files: bool) -> Changes:
        if self.name == "none":
            return Changes()
        if self.name == "overlay":
            return read_overlay(plan, self._started_ns)
        if sys.platform == "darwin":
            return read_clone(plan, self._cwd)
        return read_journal(plan, report, self._started_ns, copies_moved=keeps_new_files)

    def _keep_caches(self, changes: Changes) -> None:
        """Bytecode is kept only where its source is a real file that the run left alone."""
        cached = [path for path in changes.new if is_within(path, *self._cache)]
        for path in [path for path in cached if not is_in_environment(path, changes)]:
            place_if_free(changes.new.pop(path), path)
        changes.existing = {path for path in changes.existing if "/__pycache__/" not in path}
        for path in [path for path in changes.new if "/__pycache__/" in path]:
            content = changes.new.pop(path)
            with suppress(ValueError):  # another tool's
                source = source_from_cache(path)
                if os.path.isfile(source) and source not in changes.existing:
                    place_if_free(content, path)
