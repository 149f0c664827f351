import asyncio
import json
import tempfile
from pathlib import Path

import numpy as np

rng = np.random.default_rng(13)


class Journal:
    def __init__(self, path):
        self.path = path

    def record(self, entry):
        with self.path.open("a") as out:
            out.write(json.dumps(entry) + "\n")


async def fetch_metric(experiment):
    await asyncio.sleep(0.001)
    return rng.normal(0.01 * (experiment % 5), 1, 1500)


async def analyse(experiment, journal):
    lifts = await fetch_metric(experiment)
    means = rng.choice(lifts, (500, len(lifts))).mean(1)
    journal.record(
        {"experiment": experiment, "quantiles": np.quantile(means, np.linspace(0, 1, 51)).tolist()}
    )
    return np.quantile(means, 0.025) > 0


async def main():
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder) / "results.json")
        for start in range(0, 400, 20):
            wins = await asyncio.gather(*(analyse(start + i, journal) for i in range(20)))
            print(f"experiments {start}-{start + 19}: {sum(wins)} significant")


asyncio.run(main())
