import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=24000)
args = parser.parse_args()
rng = np.random.default_rng(2)
with tempfile.TemporaryDirectory() as tmp:
    for shard in range(16):
        rows = args.size // 16
        part = pd.DataFrame(
            {"zone": rng.integers(50, size=rows), "fare": rng.gamma(3, 4, rows).round(2)}
        )
        part.to_csv(Path(tmp, f"trips-{shard:02}.csv"), index=False)
    trips = pd.concat([pd.read_csv(path) for path in sorted(Path(tmp).glob("*.csv"))])
print(trips.groupby("zone").fare.mean().max())
