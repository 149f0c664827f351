"""Joins the weighings that copies of a process have left in its run's folder."""

import json
from contextlib import suppress
from pathlib import Path

from scalelab.profiling.recorder.protocol import WEIGHING_FILES
from scalelab.profiling.recorder.recording import HeapPath, Process, Weight


def add_weighings(process: Process, folder: Path) -> None:
    paths: dict[tuple[str, ...], HeapPath] = {}
    for file in sorted(folder.glob(WEIGHING_FILES.format(f"{process.name}-*"))):
        with suppress(ValueError):  # its copy was killed
            content = json.loads(file.read_bytes())
            if "error" in content:
                reason = content["error"].strip().rpartition("\n")[2]
                process.notes[2:] = [f"A weighing failed: {reason}"]
            elif process.ending != "running" or content["seconds"] <= process.seconds:
                # Of one that was killed, the steps are known only up to its last save.
                for steps, (kind, is_users, marks, limit), *weight in content["paths"]:
                    weights = paths[path].weights if (path := tuple(steps)) in paths else {}
                    paths[path] = HeapPath(path, kind, is_users, marks, limit, weights)
                    paths[path].weights[len(process.weighed_at)] = Weight(*weight)
                process.weighed_at.append(content["seconds"])
    process.paths = [
        each
        for each in paths.values()
        if 0 not in each.weights or len({weight.bytes for weight in each.weights.values()}) > 1
    ]
