"""What `scalelab watch` costs a sound loop, and for how long joining pauses one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from scoring import SCALELAB
from timing import run_timed

# Each prints its steps' time and its longest step, by its own clock.
TIMED = """
import os, sys, time
{set_up}
def step(number):
    {step}
step(0)
print(flush=True)
longest, started = 0, time.perf_counter()
last = started
for number in range(int(sys.argv[1])):
    step(number)
    now = time.perf_counter()
    longest, last = max(longest, now - last), now
    if number % 100 == 0 and os.path.exists("stop"):
        break
print("timed", last - started, longest, flush=True)
"""
LOOPS = {
    "torch": (
        15_000,
        "import torch\nfrom torch import nn\ntorch.set_num_threads(1)\n"
        "model = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 1))\n"
        "optimizer, data = torch.optim.Adam(model.parameters()), torch.randn(5000, 256)",
        "optimizer.zero_grad(); model(data[torch.randint(5000, (128,))]).square().mean().backward()"
        "; optimizer.step()",
    ),
    "pure Python": (10_000, "", "sorted({str(n * number): n for n in range(2000)}.items())"),
}
PY_SPY, ROUNDS = SCALELAB.with_name("py-spy"), 5
STARTED = {
    "scalelab": [SCALELAB, "watch", "--"],
    "py-spy": [PY_SPY, "record", "-o", "spy.svg", "--", sys.executable],
    "memray": [sys.executable, "-m", "memray", "run", "-qf", "--aggregate", "-o", "memray.bin"],
}
JOINED = {
    "scalelab": [SCALELAB, "watch", "--seconds", "5", "--pid"],
    "py-spy": [PY_SPY, "record", "-o", "spy.svg", "-d", "5", "--pid"],
    "memray": [sys.executable, "-m", "memray", "attach", "-fo", "memray.bin", "--duration", "2"],
}


def figures_in(output):
    [line] = [line for line in output.splitlines() if line.startswith("timed")]
    return [*map(float, line.split()[1:])]


def overhead(folder, name, steps):
    """Each tool's run stands between two plain ones, since the machine's speed drifts."""

    def seconds(command):
        # py-spy can exit 1 as its child ends.
        forgiving = ["sh", "-c", '"$@" || true', "sh", *command, "job.py", steps]
        return figures_in(run_timed(forgiving, folder).output)[0]

    ratios, plain = {tool: [] for tool in STARTED}, seconds([sys.executable])
    for tool in ["scalelab"] * ROUNDS + ["py-spy", "memray"]:
        before, watched, plain = plain, seconds(STARTED[tool]), seconds([sys.executable])
        ratios[tool].append(2 * watched / (before + plain))
    for tool, each in ratios.items():
        spread = f"{min(each):.2f} to {max(each):.2f} in {len(each)}"
        print(f"{name} under {tool}: {median(each):.3f} times as long ({spread})", flush=True)
    return median(ratios["scalelab"]) <= 1.03


def pauses(folder, name):
    longest = {}
    for tool, command in JOINED.items():
        Path(folder, "stop").unlink(missing_ok=True)
        job = [sys.executable, "job.py", str(10**9)]
        with subprocess.Popen(job, cwd=folder, stdout=subprocess.PIPE, text=True) as running:
            running.stdout.readline()
            try:
                run_timed([*command, running.pid], folder)
                time.sleep(3)
            finally:
                Path(folder, "stop").touch()
            longest[tool] = figures_in(running.stdout.read())[1]
        print(f"{name}, joined by {tool}: longest pause {longest[tool]:.3f} s", flush=True)
    Path(folder, "stop").unlink()
    return longest["scalelab"] < 0.5


def fifty_joins():
    tests = Path(__file__).parents[1] / "watch" / "test_joining.py"
    command = [sys.executable, "-m", "pytest", "-q", tests, "-k", "many_joins"]
    return subprocess.run(command, env={**os.environ, "JOINS": "50"}).returncode == 0


def main():
    print("The goals are 1.03 times, and 0.5 s.")
    met = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (steps, set_up, step) in LOOPS.items():
            Path(folder, "job.py").write_text(TIMED.format(set_up=set_up, step=step))
            met += [pauses(folder, name), overhead(folder, name, steps)]
    return all(met) and fifty_joins()
