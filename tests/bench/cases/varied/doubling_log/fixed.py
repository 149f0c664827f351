import argparse

import numpy as np


class Recorder:
    def __init__(self):
        self.rows, self.used = np.empty((16, 12)), 0

    def write(self, row):
        if self.used == len(self.rows):
            self.rows = np.concatenate([self.rows, np.empty_like(self.rows)])
        self.rows[self.used] = row
        self.used += 1


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=30000)
args = parser.parse_args()
rng = np.random.default_rng(16)
log = Recorder()
for tick in range(args.size):
    log.write(rng.random(12))
print(log.rows[: log.used].mean())
