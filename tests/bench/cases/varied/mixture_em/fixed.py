import argparse

import numpy as np

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=15000)
args = parser.parse_args()
rng = np.random.default_rng(15)
length = rng.normal(rng.choice([2.0, 5.0, 9.0], args.size))
mean, var, share = np.array([[1.0], [4.0], [8.0]]), np.ones((3, 1)), np.full((3, 1), 1 / 3)
for _ in range(50):
    resp = share * np.exp(-0.5 * (length - mean) ** 2 / var) / np.sqrt(var)
    resp /= resp.sum(0)
    mass = resp.sum(1, keepdims=True)
    mean = (resp * length).sum(1, keepdims=True) / mass
    var = (resp * (length - mean) ** 2).sum(1, keepdims=True) / mass
    share = mass / args.size
print(mean.ravel())
