import argparse
import os
import tempfile

import numpy as np


def window(path, start):
    trace = np.load(path, mmap_mode="r")
    return np.array(trace[start : start + 1024])


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=500000)
args = parser.parse_args()
rng = np.random.default_rng(12)
with tempfile.TemporaryDirectory() as tmp:
    path = os.path.join(tmp, "trace.npy")
    np.save(path, rng.random(args.size, dtype=np.float32))
    peaks = [
        np.abs(np.fft.rfft(window(path, s)))[1:].max()
        for s in rng.integers(args.size - 1024, size=500)
    ]
print(max(peaks))
