import argparse

import numpy as np
import pandas as pd

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=750)
args = parser.parse_args()
rng = np.random.default_rng(12)
staff = pd.DataFrame(
    {"pay": rng.lognormal(10, 0.4, args.size), "grade": rng.integers(1, 8, args.size)}
)
top = max(staff["pay"])
staff["relative"] = staff["pay"].apply(lambda pay: pay / top)
print(staff.groupby("grade")["relative"].mean().round(2).to_dict())
