import argparse

import numpy as np
import pandas as pd

FRAMES = 6400

parser = argparse.ArgumentParser(description="Mean step length per track")
parser.add_argument("--size", type=int, default=800000, help="number of detections")
args = parser.parse_args()

rng = np.random.default_rng(41)
spots = pd.DataFrame(
    {
        "track": np.arange(args.size) // FRAMES,
        "x": rng.normal(size=args.size).cumsum(),
        "y": rng.normal(size=args.size).cumsum(),
    }
)

speeds = {}
for track in spots["track"].unique():
    path = spots[spots["track"] == track]  # blame
    dx, dy = np.diff(path["x"].to_numpy()), np.diff(path["y"].to_numpy())
    speeds[track] = np.hypot(dx, dy).mean()

print(pd.Series(speeds).describe().round(3))
