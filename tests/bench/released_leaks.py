"""Real leaks and slowdowns, each in the release that had it and in the one that fixed it.

Beside scalelab stand memray and tracemalloc, each by the top entry of what is alive near the end.
`python released_leaks.py FOLDER [CASE ...]` scores one folder of cases.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from scoring import SCALELAB
from timing import run_timed

CASES = Path(__file__).with_name("cases") / "released"
INSTALLED = Path(os.getenv("SCALELAB_BENCH_PACKAGES") or Path(tempfile.gettempdir(), "releases"))
# Each prints the stack that holds the most at the peak, as file, line and function.
PEERS = {
    "memray": """
import memray
with memray.Tracker("m.bin", trace_python_allocators=True, file_format=memray.FileFormat.AGGREGATED_ALLOCATIONS):
    runpy.run_path("job.py", run_name="__main__")
sizes = Counter()
for record in memray.FileReader("m.bin").get_high_watermark_allocation_records():
    stack = [(file, line, name) for name, file, line in record.stack_trace()]
    sizes[tuple(stack)] += record.size * (not any("importlib" in each[0] for each in stack))
""",  # noqa: E501
    "tracemalloc": """
import linecache, tracemalloc
tracemalloc.start(25)
kept, sizes = runpy.run_path("job.py", run_name="__main__"), Counter()
for entry in tracemalloc.take_snapshot().statistics("traceback")[:50]:
    stack = [(f.filename, f.lineno, linecache.getline(f.filename, f.lineno)) for f in entry.traceback]
    sizes[tuple(stack[::-1])] += entry.size * (not any("importlib" in each[0] for each in stack))
""",  # noqa: E501
}


def environment_for(folder, case, release):
    target = INSTALLED / f"{folder.name}-{release}"
    if not target.exists():
        install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target]
        subprocess.run([*install, *case[release], *case["with"]], check=True)
    # Through a .pth file they would be libraries too, but that would change this environment.
    if not (packages := INSTALLED / f"{target.name}.as" / "site-packages").exists():
        packages.parent.mkdir()
        shutil.copytree(target, packages, copy_function=os.link)
    return {**os.environ, "PYTHONPATH": str(packages)}


def ours(job, case, environment):
    """The verdict, whether it names the holder and a line, and its time."""
    cost = run_timed([SCALELAB, "profile", "--json", "--", "job.py"], job, environment)
    record = json.loads(cost.output)
    for first in record["findings"][:1]:
        functions = [frame["function"] for frame in first["inside"]]
        said = " ".join([first["evidence"]["holder"] or "", *functions])
        said += first["source"] * ("native" in said)  # Only the call that leaks has a name then.
        is_line = first["file"] == "job.py" and first["line"] in case["user_lines"]
        return "grows", any(name in said for name in case["holder"]), is_line, cost.wall
    return record["verdict"], False, False, cost.wall


def peers(tool, job, case, environment):
    source = f"import json, runpy\nfrom collections import Counter\n{PEERS[tool]}"
    source += "print(json.dumps(sizes.most_common(1)[0][0]))"
    try:
        command = ["timeout", "-sKILL", "90", sys.executable, "-c", source]
        stack = json.loads(run_timed(command, job, environment).output.splitlines()[-1])
    except RuntimeError:
        return None, None
    own = [line for file, line, _ in stack if file.endswith("job.py")]
    said = " ".join(name for _, _, name in stack[:3])
    return any(name in said for name in case["holder"]), bool(own) and own[0] in case["user_lines"]


def score(cases, names=(), with_peers=True):
    counts = Counter()
    for folder in (each for each in sorted(cases.glob("*/")) if not names or each.name in names):
        case = json.loads((folder / "case.json").read_text())
        for release in ("faulty", "fixed"):
            with tempfile.TemporaryDirectory() as job:
                shutil.copy(folder / "job.py", job)
                environment = environment_for(folder, case, release)
                verdict, holder, line, seconds = ours(job, case, environment)
                counts.update({f"{release} {verdict}": 1, "holder": holder, "line": line})
                said = f"holder {holder}, line {line}" * (verdict == "grows")
                for tool in PEERS if with_peers and release == "faulty" else ():
                    holder, line = peers(tool, job, case, environment)
                    counts.update({f"{tool} holder": bool(holder), f"{tool} line": bool(line)})
                    counts[f"{tool} over 90 s"] += holder is None
                print(
                    f"  {folder.name:24} {release:6} {seconds:4.0f} s {verdict} {said}", flush=True
                )
        counts["cases"] += 1
    print(f"{cases.name}: {dict(sorted(counts.items()))}")
    is_safe = not (counts["faulty ok"] or counts["fixed grows"])
    return is_safe and counts["holder"] >= 0.85 * counts["cases"]


def main():
    return all([score(CASES / "developed_on"), score(CASES / "held_out")])


if __name__ == "__main__":
    score(Path(sys.argv[1]), sys.argv[2:], with_peers=not os.getenv("WITHOUT_PEERS"))
