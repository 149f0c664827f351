import argparse

import numpy as np
from sklearn.neighbors import NearestNeighbors

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=5000)
args = parser.parse_args()
rng = np.random.default_rng(11)
nutrients = rng.random((args.size, 4))
index = NearestNeighbors(n_neighbors=5, algorithm="kd_tree").fit(nutrients)


def similar(meal):
    return index.kneighbors([meal], return_distance=False)[0]


suggestions = [similar(meal) for meal in rng.random((50, 4))]
print(suggestions[0])
