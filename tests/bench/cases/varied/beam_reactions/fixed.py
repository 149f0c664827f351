import argparse

import numpy as np
from scipy import sparse

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=20000)
args = parser.parse_args()
rng = np.random.default_rng(14)
n = args.size
stiffness = sparse.diags([1.0, -4.0, 6.0, -4.0, 1.0], [-2, -1, 0, 1, 2], shape=(n, n)).tocsc()
reaction = 0.0
for node in rng.integers(n, size=500):
    column = stiffness[:, node]
    reaction += np.abs(column.data).sum()
print(reaction)
