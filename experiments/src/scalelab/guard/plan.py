"""What a guarded run is told, and what it leaves to be read afterwards."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

GuardName = Literal["overlay", "journal", "none"]

_REPORT_FILE = "report.json"


@dataclass
class Plan:
    guard: GuardName
    network: bool
    """Whether it may reach sockets outside itself."""
    folder: str
    """Takes all that it writes, and the report."""
    shared: list[str] = field(default_factory=list)
    """scalelab's own folders, which stay real."""
    stand_ins: dict[str, str] = field(default_factory=dict)
    """Each real path, with the file or folder that the run sees in its place."""
    places: list[str] = field(default_factory=list)
    """For the overlay: the outermost folders that the user can write to."""
    foreign: list[str] = field(default_factory=list)
    """Entries of other owners or groups. An overlay made without privileges cannot copy them."""
    hidden: list[str] = field(default_factory=list)
    """Real files that the run does not see. Only on Linux."""

    @property
    def guards_anything(self) -> bool:
        return self.guard != "none" or not self.network


@dataclass
class Report:
    refused: list[str] = field(default_factory=list)
    """The addresses that it was kept from."""
    was_waiting: bool = False
    """Whether it was stopped for doing nothing but try one of them again."""
    stale: list[str] = field(default_factory=list)
    """Files of which the journal's copy was made behind a reader's back."""
    origins: dict[str, str | None] = field(default_factory=dict)
    """Those of the journal."""

    def save(self, plan: Plan) -> None:
        partial = Path(plan.folder, f"{_REPORT_FILE}.part")
        partial.write_text(json.dumps(asdict(self)))
        partial.replace(partial.with_suffix(""))

    @classmethod
    def load(cls, plan: Plan) -> "Report":
        """An empty one if the run's supervisor was killed, or if it needed none."""
        file = Path(plan.folder, _REPORT_FILE)
        return cls(**json.loads(file.read_bytes())) if file.exists() else cls()
