import numpy as np
from scipy import ndimage, optimize

rng = np.random.default_rng(6)
Y, X = np.mgrid[0:1:110j, 0:1:110j]


class Plume:
    def simulate(self, params):
        x, y, width, wind = params
        field = np.exp(-((X - x) ** 2 + (Y - y) ** 2) / width**2)
        for _ in range(10):
            field = ndimage.uniform_filter(field, 3)
            field += wind * (np.roll(field, 1, axis=1) - field)
        return field

    def misfit(self, params, readings):
        field = self.simulate(params)
        return float(np.mean((field - readings) ** 2))


def report(intermediate_result):
    print("misfit", round(intermediate_result.fun, 6))


plume = Plume()
readings = plume.simulate((0.3, 0.6, 0.12, 0.4)) + rng.normal(0, 0.02, X.shape)
result = optimize.differential_evolution(
    plume.misfit,
    bounds=[(0, 1), (0, 1), (0.02, 0.4), (0, 0.9)],
    args=(readings,),
    maxiter=45,
    tol=0,
    seed=1,
    polish=False,
    callback=report,
)
print(result.x.round(3))
