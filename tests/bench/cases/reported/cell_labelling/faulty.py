import argparse
import gc
import random

import numpy as np


class Cell:
    def __init__(self, rng):
        self.markers = [rng.random() for _ in range(6)]
        self.notes = []


def label_batch(cells, centroids):
    x = np.array([cell.markers for cell in cells])
    nearest = ((x[:, None] - centroids) ** 2).sum(axis=2).argmin(axis=1)
    for cell, kind in zip(cells, nearest):
        cell.notes.append(int(kind))
    return np.bincount(nearest, minlength=len(centroids))


def preview(cells, batches=15, batch_size=200):
    centroids = np.random.default_rng(46).random((8, 6))
    counts = np.zeros(8, dtype=int)
    for b in range(batches):
        chunk = cells[b * batch_size : (b + 1) * batch_size]
        counts += label_batch(chunk, centroids)
        del chunk
        gc.collect()  # blame
    return counts


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=40000)
    args = parser.parse_args()
    rng = random.Random(46)
    cells = [Cell(rng) for _ in range(args.size)]
    print("cells per type:", preview(cells))


if __name__ == "__main__":
    main()
