import argparse

import numpy as np
import pandas as pd

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=100000)
args = parser.parse_args()
rng = np.random.default_rng(11)
orders = pd.DataFrame(
    {
        "month": rng.integers(1, 13, args.size),
        "buyer": rng.integers(args.size // 4, size=args.size),
        "value": rng.gamma(2, 20, args.size),
    }
)
for month, group in orders.groupby("month"):
    spend = group.groupby("buyer")["value"].sum().sort_values()
    print(month, group["buyer"].nunique(), round(spend.tail(10).sum()))
