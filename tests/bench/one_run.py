"""What following one run costs a sound loop, beside memray and py-spy, and what bounds it."""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles

from scoring import diagnose
from timing import run_timed

from scalelab_env import ensure_environment

REPO = Path(__file__).parents[2]
# It times its own steps, so that start-up and the report are left out.
LOOP = """
import sys, time, torch
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1))
optimizer, data = torch.optim.Adam(model.parameters()), torch.randn(5000, 256)
times = [time.perf_counter()] * (int(sys.argv[1]) + 1)
for step in range(int(sys.argv[1])):
    optimizer.zero_grad()
    model(data[torch.randint(5000, (128,))]).square().mean().backward()
    optimizer.step()
    times[step + 1] = time.perf_counter()
print(*times)
"""
LOOP_STEPS, PAIRS = 12_000, 5  # 15 s or more
BLOCK = 50
QUICK = "import sys\nfor step in range(int(sys.argv[1])):\n    total = sum(range(3000))"
CROWDED = """
import time
objects, kept = [[n] for n in range(10_000_000)], []
for step in range(400):
    time.sleep(0.01)
    kept.append(b"x" * (500_000 + step))
"""


def overhead(folder):
    Path(folder, "job.py").write_text(LOOP)
    peers, command = ensure_environment(REPO, "peers").parent, ["job.py", str(LOOP_STEPS)]
    [memray] = peers.parent.glob("lib/*/site-packages")
    run_memray = f"import sys; sys.path.append({str(memray)!r}); import memray.commands as c"
    run_memray += "; c.main()"
    tools = {
        "memray": [sys.executable, "-c", run_memray, "run", "-qfo", "m.bin", *command],
        "py-spy": [peers / "py-spy", "record", "-o", "s.svg", "--", sys.executable, *command],
    }

    def seconds(words):
        lines = run_timed(words, folder).output.splitlines()
        return loop_seconds(next(line for line in lines if line[:1].isdigit()))

    def followed():
        record, _ = diagnose(folder, [], command)
        return loop_seconds(Path(folder, "results", record["id"], "run.log").read_text())

    pairs = [(followed(), seconds([sys.executable, *command])) for _ in range(PAIRS)]
    for at, method in enumerate(["by the clock", "at the machine's best speed"]):
        ratios = sorted(ours[at] / plain[at] for ours, plain in pairs)
        ratio, spread = median(ratios), f"{ratios[0]:.2f} to {ratios[-1]:.2f} in {PAIRS} pairs"
        print(f"a sound loop takes {ratio:.2f} times as long, {method} ({spread})")
    plain = median(plain[1] for _, plain in pairs)
    for name, words in tools.items():
        print(f"  under {name}: {seconds(words)[1] / plain:.2f}")
    print("  the goal is 1.1")
    return ratio <= 1.1


def loop_seconds(output):
    """By the clock, and as if the machine, whose speed swings by half, had always been at its best.

    For that, each block of steps is scaled until its median step is that of the quickest blocks.
    A pause stays in its block's sum, and a cost in every step stays in the medians.
    """
    steps = [later - earlier for earlier, later in pairwise(map(float, output.split()))]
    blocks = [steps[start : start + BLOCK] for start in range(0, len(steps), BLOCK)]
    best = quantiles(map(median, blocks), n=50)[0]
    return sum(steps), sum(sum(block) * best / median(block) for block in blocks)


def bounds(folder):
    Path(folder, "job.py").write_text(QUICK)
    figures = []
    for steps in (20_000, 100_000):
        record, _ = diagnose(folder, [], ["job.py", steps])
        assert record["expectation"]["steps"] == [steps]
        recording = Path(folder, "results", record["id"], record["recording"])
        figures.append((record["figures"]["peak_memory_bytes"][0], recording.stat().st_size))
    memory, size = (many / few for few, many in zip(*figures, strict=True))
    print(f"5 times the steps: memory {memory:.2f} times, recording {size:.2f} (goals 1.1, 2)")
    return memory <= 1.1 and size <= 2


def crowded(folder):
    Path(folder, "job.py").write_text(CROWDED)
    record, cost = diagnose(folder, [], ["job.py"])
    added = cost.wall - run_timed([sys.executable, "job.py"], folder).wall
    print(f"finding the holder among ten million objects adds {added:.0f} s (goal 60)")
    return [finding["line"] for finding in record["findings"]] == [6] and added < 60


def main():
    with tempfile.TemporaryDirectory() as folder:
        return all([overhead(folder), bounds(folder), crowded(folder)])
