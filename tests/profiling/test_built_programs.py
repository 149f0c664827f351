"""Whatever holds it, how much, how often, in which thread or process and from when on."""

import pytest
from programs import Program


@pytest.mark.parametrize("program", [*map(Program.draw, range(12))], ids=str)
def test_the_holder_and_the_rate_are_the_known_ones(judged, program):
    record = judged(program.source)
    if program.key != "leaks":
        assert record["verdict"] == "ok", record["notes"]
        return
    # To fill fresh memory also takes time, which may show as a slowdown after it.
    [finding] = [each for each in record["findings"] if each["kind"] == "memory"]
    assert finding is record["findings"][0]
    assert (finding["line"], program.name in finding["evidence"]["holder"]) == (program.line, True)
    assert finding["evidence"]["bytes_per_step"] == pytest.approx(program.size, rel=0.35)
    assert finding["proof"]["freed_bytes"] > 20 * program.size
