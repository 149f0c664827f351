"""Recordings written by hand, so that judging is tested without a clock."""

import re
import textwrap
from pathlib import Path

from scalelab.profiling.judge.sizes.answer import assess_sizes
from scalelab.profiling.model.recording import Measurement, Recording
from scalelab.profiling.model.source import Sources
from scalelab.profiling.recorder.constant import parse
from scalelab.profiling.recorder.recording import (
    TRIP_BITS,
    Frame,
    Operand,
    Process,
    Site,
    Stack,
)
from scalelab.profiling.recorder.steps.instrument import Instrumenter
from scalelab.profiling.request import Request

SIZES = [1000, 4000]


def _library(name):
    return Frame(f"/site-packages/lib/{name}.py", 5, name, 1, False)


class Script:
    """Statements are named by a part of their text, so a test holds for any layout."""

    def __init__(self, folder, source):
        self.file = str(Path(folder, "job.py"))
        self.source = textwrap.dedent(source).lstrip("\n")
        Path(self.file).write_text(self.source)
        self.sources = Sources({self.file: self.source}, may_read=False)
        self._work, self._counts, self._operands = [], {}, []

    def statement(self, text):
        statements = sorted(set(self.sources.statements(self.file).values()), key=lambda s: s.line)
        squeezed = {
            s: re.sub(r"[\s,]", "", self.sources.text(self.file, s.line)) for s in statements
        }
        return next(s for s in statements if re.sub(r"[\s,]", "", text) in squeezed[s])

    def runs(self, text, small, large):
        """The trips of a loop or comprehension, the calls of a function, or a block's runs."""
        self._counts[self.statement(text).line] = small, large
        return self

    def takes(self, texts, small, large, *, inside=(), between=(), in_trips=None):
        """Seconds in a chain of statements, and then in library functions."""
        self._work.append(
            (
                [texts] if isinstance(texts, str) else texts,
                (small, large),
                inside,
                between,
                in_trips,
            )
        )
        return self

    def sees(self, text, name, kind, small, large, **more):
        self._operands.append((self.statement(text).scope, name, kind, (small, large), more))
        return self

    def judge(self, rounds=1, **options):
        measurements = [self._measurement(side) for side in (0, 1) for _ in range(rounds)]
        request = Request([self.file], SIZES, **options)
        return assess_sizes(Recording(measurements), request, self.sources).result

    def _measurement(self, side):
        instrumenter = Instrumenter(can_retire=False)
        instrumenter.module(parse(self.file))
        process = Process(
            True, sites=[Site(k, self.file, *lines) for k, *lines in instrumenter.sites]
        )
        process.counts = [self._counts.get(site.line, (1, 1))[side] for site in process.sites]
        for texts, seconds, inside, between, in_trips in self._work:
            frames = [Frame(self.file, self.statement(text).line, "f", 1, True) for text in texts]
            within = [
                at
                for at, site in enumerate(process.sites)
                if site.kind in ("loop", "each")
                and any(site.line <= f.line <= site.end for f in frames)
            ]
            frames = [frames[0], *map(_library, between), *frames[1:], *map(_library, inside)]
            seen = [in_trips or min(process.counts[at], TRIP_BITS) for at in within]
            indices = [*range(len(process.frames), len(process.frames) + len(frames))]
            stack = Stack(indices, within, [f"{2**n - 1:x}" for n in seen], cpu=seconds[side])
            stack.wall, stack.samples, stack.variance = (
                stack.cpu,
                int(stack.cpu * 1e3),
                stack.cpu / 1e3,
            )
            process.frames += frames
            process.stacks.append(stack)
            process.seconds += stack.cpu
        for scope, name, kind, shapes, more in self._operands:
            process.operands.setdefault(scope, {})[name] = Operand(kind, shapes[side], **more)
        return Measurement(SIZES[side], "time", [process])

    def blamed(self, result):
        return [self.sources.statement(self.file, finding.line) for finding in result.findings]
