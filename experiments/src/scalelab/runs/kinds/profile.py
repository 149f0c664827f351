"""A profile of one script, or of an experiment's variants."""

from scalelab.runs.kinds.kind import Headline, Kind, Part, Results, leaves
from scalelab.runs.store import Record

_OPTIONS = ("sizes", "constant", "data", "expect", "allow", "steps", "seconds", "against", "python")


def _variants(record: Record) -> dict[str, Record]:
    return dict(record["variants"]) if record["kind"] == "experiment" else {"": record}


def _results(record: Record) -> Results:
    for name, result in _variants(record).items():
        prefix = f"{name}: " if name else ""
        yield f"{prefix}verdict", result["verdict"]
        yield f"{prefix}sizes", result["sizes"]
        # Findings are ranked by time, so their order may vary.
        blamed = (f"{one['file']}:{one['line']} ({one['cause']})" for one in result["findings"])
        yield f"{prefix}blamed lines", sorted(blamed)
        yield from leaves(f"{prefix}count", result["counts"])


def _headlines(record: Record) -> list[Headline]:
    if failure := record.get("failure"):
        return [Headline("failed", f"at size {failure['size']}" if failure["size"] else "")]
    return [
        Headline(
            result["verdict"],
            " ".join([name, *(f"{one['file']}:{one['line']}" for one in result["findings"][:1])]),
        )
        for name, result in _variants(record).items()
    ]


def _parts(record: Record) -> list[Part]:
    """The figures are those of the largest size."""
    parts = []
    for name, result in () if record.get("failure") else _variants(record).items():
        request, figures = record["settings"]["requests"][name], result.get("figures") or {}
        peaks = figures.get("peak_memory_bytes", [])
        metrics = {
            "script_seconds": figures.get("seconds"),
            "peak_memory_MB": [round(peak / 1e6) for peak in peaks if peak],
        }
        options = {key: request[key] for key in _OPTIONS if request.get(key)}
        settings = {"args": " ".join(request["command"][1:]), **options}
        parts.append(Part(name, metrics, settings, status=result["verdict"]))
    return parts


KIND = Kind(
    rerun="scalelab.cli.profile_jobs:rerun",
    results=_results,
    matched=lambda record: "the same verdict, blamed lines and counts",
    headlines=_headlines,
    parts=_parts,
    method=lambda record: max(result.get("method", 1) for result in _variants(record).values()),
)
