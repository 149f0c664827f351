import argparse

import numpy as np
import pandas as pd

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=180)
args = parser.parse_args()
rng = np.random.default_rng(1)
bands = [f"nm{400 + i}" for i in range(400)]
rows = []
for well in range(args.size):
    absorbance = -np.log10(rng.uniform(0.05, 1, 400))
    rows.append(absorbance)
results = pd.DataFrame(rows, columns=bands)
print(results.mean().idxmax())
