import argparse

import numpy as np


def batches(X, y, rng, size=64):
    order = rng.permutation(len(X))
    X, y = X[order], y[order]
    for lo in range(0, len(X), size):
        yield X[lo : lo + size], y[lo : lo + size]


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=10000)
args = parser.parse_args()
rng = np.random.default_rng(4)
X = rng.normal(size=(args.size, 40))
y = X[:, :4].argmax(1)
W = np.zeros((40, 4))
for epoch in range(8):
    for xb, yb in batches(X, y, rng):
        p = np.exp(xb @ W)
        p /= p.sum(1, keepdims=True)
        p[np.arange(len(yb)), yb] -= 1
        W -= 0.1 * xb.T @ p / len(yb)
    print(epoch, ((X @ W).argmax(1) == y).mean())
