"""A watch of a real job. That was neither seeded nor guarded, so it cannot be run again."""

from scalelab.runs.kinds.kind import Headline, Kind, Part
from scalelab.runs.store import Record


def _headlines(record: Record) -> list[Headline]:
    places = [f"{one['file']}:{one['line']}" for one in record["findings"][:1]]
    return [Headline(record["verdict"], ", ".join(places + ["still watched"] * record["watching"]))]


def _parts(record: Record) -> list[Part]:
    seconds, peak = (record["figures"][key][0] for key in ("seconds", "peak_memory_bytes"))
    metrics = {"script_seconds": [seconds], "peak_memory_MB": [round(peak / 1e6)]}
    return [Part("", metrics, {key: value for key, value in record["settings"].items() if value})]


KIND = Kind(
    rerun=None,
    results=lambda record: iter([("verdict", record["verdict"])]),
    matched=lambda record: "the same verdict",
    headlines=_headlines,
    parts=_parts,
)
