import argparse

import numpy as np
import pandas as pd

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=180)
args = parser.parse_args()
rng = np.random.default_rng(1)
bands = [f"nm{400 + i}" for i in range(400)]
results = pd.DataFrame(np.empty((0, 400)), columns=bands)  # blame
for well in range(args.size):
    absorbance = -np.log10(rng.uniform(0.05, 1, 400))
    results.loc[len(results)] = absorbance  # blame
print(results.mean().idxmax())
