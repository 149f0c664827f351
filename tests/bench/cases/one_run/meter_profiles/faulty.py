import gc

import numpy as np
import pandas as pd

gc.disable()
rng = np.random.default_rng(7)
lengths = rng.integers(100, 700, 900)
usage = pd.DataFrame({"meter": np.repeat(np.arange(900), lengths)})
usage["kwh"] = rng.gamma(2.0, 0.4, len(usage))


class Baseline:
    def __init__(self, profile):
        self.profile = profile

    def residuals(self):
        lags = self.profile.lags
        weights = np.linalg.lstsq(lags[:, :-1], lags[:, -1], rcond=None)[0]
        return lags[:, -1] - lags[:, :-1] @ weights


class Profile:
    def __init__(self, kwh):
        self.lags = np.lib.stride_tricks.sliding_window_view(kwh, 49).copy()
        self.baseline = Baseline(self)


def describe(group):
    profile = Profile(group["kwh"].to_numpy())
    errors = pd.Series(profile.baseline.residuals())
    draws = rng.choice(errors.to_numpy(), (700, len(errors))).std(axis=1)
    if group.name % 40 == 0:
        print("meter", group.name)
    return pd.Series(
        {
            "spread": errors.std(),
            "upper": np.quantile(draws, 0.95),
            "worst_day": errors.abs().rolling(24).mean().max(),
        }
    )


summary = usage.groupby("meter")[["kwh"]].apply(describe)
summary.to_csv("profiles.csv")
