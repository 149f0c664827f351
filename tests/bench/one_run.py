"""What following one run costs a sound loop, and what bounds its pauses and its memory."""

import sys
import tempfile
from pathlib import Path
from statistics import median

from scoring import diagnose
from timing import run_timed

# Each times its own steps, so that start-up and the report are left out.
TIMED = """
import sys, time, torch
torch.set_num_threads(1)
{set_up}
started = time.perf_counter()
for step in range(int(sys.argv[1]) + 1):
    if step == int(sys.argv[1]) - 1:
        print(time.perf_counter() - started, flush=True)
    optimizer.zero_grad()
    {loss}.backward()
    optimizer.step()
"""
LOOPS = {
    "a small network": (
        12_000,
        "from torch import nn\n"
        "model = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 1))\n"
        "optimizer, data = torch.optim.Adam(model.parameters()), torch.randn(5000, 256)",
        "model(data[torch.randint(5000, (128,))]).square().mean()",
    ),
    "tiny passes with a generator": (
        60_000,
        "weights = [torch.ones(8, requires_grad=True) for _ in range(4)]\n"
        "optimizer = torch.optim.SGD(weights, lr=0.001)",
        "sum(weight.square().sum() for weight in weights)",
    ),
}  # fmt: skip
PAIRS = 5
QUICK = "import sys\nfor step in range(int(sys.argv[1])):\n    total = sum(range(3000))"
CROWDED = """
import gc, time
gc.disable()
objects, kept, longest = [[n] for n in range(5_000_000)], [], 0
for step in range(400):
    started = time.perf_counter()
    time.sleep(0.01)
    kept.append(b"x" * (500_000 + step))
    longest = max(longest, time.perf_counter() - started)
print(longest)
"""


def log_of(folder, record):
    return Path(folder, "results", record["id"], "run.log").read_text()


def overhead(folder, name):
    steps, set_up, loss = LOOPS[name]
    Path(folder, "job.py").write_text(TIMED.format(set_up=set_up, loss=loss))
    command, ratios = ["job.py", steps], {"without --steps": [], "with --steps": []}
    for _ in range(PAIRS):
        for label, options in zip(ratios, ([], ["--steps", steps]), strict=True):
            plain = float(run_timed([sys.executable, *command], folder).output)
            record, _ = diagnose(folder, [], command, options)
            ratios[label].append(float(log_of(folder, record)) / plain)
    for label, each in ratios.items():
        spread = f"{min(each):.2f} to {max(each):.2f} in {PAIRS} pairs"
        print(
            f"{name}, {label}: {median(each):.2f} times as long ({spread}; goal 1.05)", flush=True
        )
    return all(median(each) <= 1.05 for each in ratios.values())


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
    """Five million lists and as many numbers."""
    Path(folder, "job.py").write_text(CROWDED)
    record, cost = diagnose(folder, [], ["job.py"])
    pause, lines = float(log_of(folder, record)), [each["line"] for each in record["findings"]]
    print(
        f"ten million objects: longest pause {pause:.2f} s (goal 0.5), answer in {cost.wall:.0f} s"
    )
    return lines == [8] and pause < 0.5


def main():
    with tempfile.TemporaryDirectory() as folder:
        return all([crowded(folder), bounds(folder), *(overhead(folder, name) for name in LOOPS)])
