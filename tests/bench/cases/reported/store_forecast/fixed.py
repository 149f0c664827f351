import argparse

import numpy as np
import pandas as pd

HORIZON = 96 * 365


def load_history(n_stores):
    rng = np.random.default_rng(44)
    return {store: rng.poisson(20 + store % 7, size=(4, 96 * 7)) for store in range(n_stores)}


def forecast(store, weeks):
    level = np.resize(weeks.mean(axis=0), HORIZON)
    spread = np.resize(weeks.std(axis=0), HORIZON)
    return pd.DataFrame(
        {
            "store": store,
            "slot": np.arange(HORIZON),
            "mean": level,
            "low": level - 2 * spread,
            "high": level + 2 * spread,
        }
    )


def forecast_all(history):
    parts = []
    for store, weeks in history.items():
        part = forecast(store, weeks)
        parts.append(part)
    return pd.concat(parts, ignore_index=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=24, help="number of stores")
    history = load_history(parser.parse_args().size)
    table = forecast_all(history)
    print(len(table), "rows, mean demand", round(table["mean"].mean(), 2))


if __name__ == "__main__":
    main()
