import functools

import numpy as np
import pandas as pd

rng = np.random.default_rng(11)


@functools.lru_cache(maxsize=8)
def price_list(region):
    return np.random.default_rng(region).gamma(2.0, 4.0, 200_000)


class StoreDay:
    def __init__(self, store):
        rows = int(rng.integers(6000, 12000))
        self.sales = pd.DataFrame(
            {
                "basket": rng.integers(0, rows // 6, rows),
                "sku": rng.integers(0, 200_000, rows),
                "units": rng.integers(1, 5, rows),
            }
        )
        self.sales["amount"] = self.sales["units"] * price_list(store % 6)[self.sales["sku"]]

    @property
    @functools.cache
    def revenue(self):
        return float(self.sales["amount"].sum())

    def top_share(self):
        baskets = self.sales.groupby("basket")["amount"].agg(["sum", "size", "median"])
        large = baskets.sort_values("sum").tail(len(baskets) // 10)
        return large["sum"].sum() / self.revenue


rows = []
for day in pd.date_range("2024-03-01", periods=30):
    for store in range(32):
        report = StoreDay(store)
        rows.append((day, store, report.revenue, report.top_share()))
    print(day.date(), round(sum(row[2] for row in rows[-32:])))

summary = pd.DataFrame(rows, columns=["day", "store", "revenue", "top_share"])
best_store = summary.groupby("store")["revenue"].sum().idxmax()
