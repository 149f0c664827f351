import numpy as np
from scipy import ndimage, optimize

rng = np.random.default_rng(18)
SIDE = 128
truth = (ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), 3) > 0).astype(float)
observed = ndimage.gaussian_filter(truth, 2.5) + rng.normal(0, 0.002, truth.shape)


def objective(flat):
    image = flat.reshape(SIDE, SIDE)
    residual = ndimage.gaussian_filter(image, 2.5) - observed
    value = 0.5 * np.sum(residual**2) + 0.5e-9 * np.sum(image**2)
    return value, (ndimage.gaussian_filter(residual, 2.5) + 1e-9 * image).ravel()


class Trace:
    def __init__(self, start):
        self.previous = start.copy()
        self.moves = []

    def __call__(self, current):
        self.moves.append(float(np.linalg.norm(current - self.previous)))
        self.previous = current.copy()
        if len(self.moves) % 25 == 0:
            print(len(self.moves), "moved", round(self.moves[-1], 5))


start = observed.ravel().copy()
trace = Trace(start)
result = optimize.minimize(
    objective,
    start,
    jac=True,
    method="L-BFGS-B",
    callback=trace,
    options={"maxiter": 640, "ftol": 0, "gtol": 0, "maxcor": 30},
)
np.savetxt("moves.txt", trace.moves)
print("error", np.abs(result.x - truth.ravel()).mean())
