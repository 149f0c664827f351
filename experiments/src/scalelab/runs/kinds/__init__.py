"""The kinds of run. To add one, write its `Kind` in a module here and name it below."""

from scalelab.errors import BadInputError
from scalelab.runs.kinds import pipeline, profile, resolver, script, sweep, watch
from scalelab.runs.kinds.kind import Kind
from scalelab.runs.store import Record

KINDS: dict[str, Kind] = {
    "profile": profile.KIND,
    "experiment": profile.KIND,
    "pipeline": pipeline.KIND,
    "resolver": resolver.KIND,
    "run": script.KIND,
    "sweep": sweep.KIND,
    "watch": watch.KIND,
}


def kind_of(record: Record) -> Kind:
    if record["kind"] not in KINDS:
        raise BadInputError(f"This scalelab cannot reproduce a run of the kind {record['kind']!r}.")
    return KINDS[record["kind"]]
