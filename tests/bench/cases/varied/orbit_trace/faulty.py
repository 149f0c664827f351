import argparse

import numpy as np


class Orbit:
    def __init__(self):
        self.state = np.array([1.0, 0, 0, 0, 1.0, 0.1])
        self.trace = np.empty((0, 6))  # blame

    def advance(self, dt):
        r, v = self.state[:3], self.state[3:]
        v = v - dt * r / (r @ r) ** 1.5
        self.state = np.concatenate([r + dt * v, v])
        self.trace = np.append(  # blame
            self.trace,
            [self.state],
            axis=0,  # blame
        )


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=5000)
args = parser.parse_args()
orbit = Orbit()
for _ in range(args.size):
    orbit.advance(1e-3)
print(np.asarray(orbit.trace)[:, 2].max())
