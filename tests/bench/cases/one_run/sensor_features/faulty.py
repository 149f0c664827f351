import numpy as np
import pandas as pd
from steps import apply_all, detrend, smooth, standardise

rng = np.random.default_rng(1)
PIPELINE = [detrend, smooth, standardise]


def recording(samples=6000):
    drift = np.linspace(0, rng.normal(), samples)
    return pd.Series(drift + rng.standard_t(5, samples))


def describe(signal):
    cleaned, stages = apply_all(signal, PIPELINE)
    return {
        "kurtosis": cleaned.kurt(),
        "lag_one": cleaned.autocorr(),
        "noise_removed": 1 - stages[-2].var() / signal.var(),
    }


def main():
    for machine in range(25):
        table = pd.DataFrame([describe(recording()) for _ in range(50)])
        table.to_csv("features.csv", mode="a" if machine else "w", header=not machine)
        print(machine, table.mean().round(3).to_dict())


if __name__ == "__main__":
    main()
