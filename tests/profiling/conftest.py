"""Recordings of real runs, saved once, so that judging them needs no process and no clock."""

import gzip
import hashlib
import json
import re
import sys
import textwrap
from dataclasses import asdict
from pathlib import Path

import pytest

from scalelab.atomic import write_atomically
from scalelab.profiling.judge.one_run import assess_steps
from scalelab.profiling.judge.sizes.answer import assess_sizes
from scalelab.profiling.model.recording import Recording
from scalelab.profiling.model.source import Sources
from scalelab.profiling.request import Request
from scalelab.validation import validated

SAVED = Path(__file__).with_name("saved")


@pytest.fixture
def judged(profile, repo, tmp_path, monkeypatch):
    """The answer for `job.py`. It is profiled only if its recording is not yet saved."""
    monkeypatch.chdir(tmp_path)

    def record(file, source, options, args, sizes):
        done = profile(source, *options, args=args, sizes=sizes)
        assert done.returncode == 0, done.stderr
        content = json.loads(gzip.decompress((done.folder / done.record["recording"]).read_bytes()))
        own = {name: text for name, text in content["sources"].items() if str(tmp_path) in name}
        text = json.dumps(content | {"sources": own}, separators=(",", ":"))
        places = {tmp_path: "/job", sys.prefix: "/venv", sys.base_prefix: "/python", repo: "/repo"}
        for folder, stand_in in places.items():
            text = text.replace(str(folder), stand_in)
        text = re.sub(r"(?<=\d\.\d{7})\d+(?=[,\]}])", "", text)
        write_atomically(file, gzip.compress(text.encode(), mtime=0))

    def judge(source, *options, args=(), sizes=""):
        source = textwrap.dedent(source).lstrip("\n")
        key = hashlib.sha256(repr([source, options, [*args], sizes]).encode()).hexdigest()[:12]
        if not (file := SAVED / f"{key}.json.gz").exists():
            record(file, source, options, args, sizes)
        (tmp_path / "job.py").write_text(source)
        text = gzip.decompress(file.read_bytes()).decode().replace('"/job/', f'"{tmp_path}/')
        recording = validated(json.loads(text), Recording)
        request = Request(["job.py"], sorted({run.size for run in recording.measurements} - {None}))
        assess = assess_sizes if sizes else assess_steps
        return asdict(assess(recording, request, Sources(recording.sources, False)).result)

    return judge
