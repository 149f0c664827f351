import json
import textwrap

import pytest


@pytest.fixture
def profile(scalelab, tmp_path):
    """Write `job.py` into a scratch folder and profile it there. The result has `.record`."""

    def run(source, *options, args=("{size}",), sizes="100,400", target=("job.py",), env=None):
        if source:
            (tmp_path / "job.py").write_text(textwrap.dedent(source).lstrip("\n"))
        command = ["profile", "--json", "--sizes", sizes, *options, "--", *target, *args]
        done = scalelab(*command, cwd=tmp_path, env=env)
        done.record = json.loads(done.stdout) if done.stdout else None
        done.folder = done.record and tmp_path / "results" / done.record["id"]
        done.log = lambda size: (done.folder / f"size-{size}.log").read_text()
        return done

    return run
