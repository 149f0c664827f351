import argparse

import numpy as np
import pandas as pd

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=20000)
args = parser.parse_args()
rng = np.random.default_rng(1)
frame = pd.DataFrame(rng.lognormal(size=(args.size, 30))).add_prefix("q")
frame = frame.mask(frame > 15)
for name in frame.columns:
    column = frame[name].fillna(frame[name].median())
    low, high = column.quantile([0.01, 0.99])
    column = column.clip(low, high)
    frame[name] = (column - column.mean()) / column.std()
print(frame.skew().max())
