"""The experiment on pip's resolver, or a trace of the user's own requirements."""

from scalelab.runs.kinds.kind import Headline, Kind, Results, gaps, leaves
from scalelab.runs.store import Record


def _results(record: Record) -> Results:
    for part in record["parts"]:
        yield part["title"], part["status"]
        for trial in part.get("trials", []):
            name = f"{trial['case']}, pip {trial['pip']} {trial['resolver']}"
            yield from leaves(name, {key: trial[key] for key in ("outcome", "installed")})
        for search in part.get("searches", []):
            # How far a search gets before its time limit depends on the clock.
            counted = () if search["outcome"] == "timed_out" else ("attempts", "rejected")
            facts = {key: search[key] for key in ("outcome", "chosen", *counted)}
            yield from leaves(f"pip install {search['request']}", facts)


def _matched(record: Record) -> str:
    not_run = gaps(record["parts"], "not_run", "parts did not run")
    return f"the same outcomes, versions and attempts{not_run}"


def _headlines(record: Record) -> list[Headline]:
    if not record["settings"]["requirements"]:
        return [Headline(part["status"], part["title"]) for part in record["parts"]]
    (part,) = record["parts"]
    searches = part.get("searches", [])
    found = [Headline(one["outcome"], f"{one['attempts']:,} attempts") for one in searches]
    return found or [Headline(part["status"])]


KIND = Kind("scalelab_resolver.run:rerun", _results, _matched, _headlines, is_guarded=False)
