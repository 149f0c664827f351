import argparse
import os
import tempfile

import numpy as np


class Trials:
    def __init__(self, path):
        self.archive = dict(np.load(path))

    def __getitem__(self, i):
        return self.archive["signal"][i]


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=2500)
args = parser.parse_args()
rng = np.random.default_rng(6)
with tempfile.TemporaryDirectory() as tmp:
    path = os.path.join(tmp, "session.npz")
    np.savez(path, signal=rng.random((args.size, 128), dtype=np.float32))
    trials = Trials(path)
    alpha = []
    for i in rng.integers(args.size, size=160):
        alpha.append(np.abs(np.fft.rfft(trials[i]))[8:13].mean())
print(np.mean(alpha))
