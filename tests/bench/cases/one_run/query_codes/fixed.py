import numpy as np
import pandas as pd

rng = np.random.default_rng(19)
SHOPS = 560
sizes = rng.integers(20, 140, SHOPS)
searches = pd.DataFrame({"shop": np.repeat(np.arange(SHOPS), sizes)})
searches["query"] = [f"q{n}" for n in rng.integers(0, 400_000, len(searches))]
searches["clicks"] = rng.poisson(1.5, len(searches))
codes = {}


def encode(queries):
    for query in queries.unique():
        codes.setdefault(query, len(codes))
    return queries.map(codes.get)


def summarise(shop):
    shop = shop.assign(code=encode(shop["query"]))
    totals = shop.groupby("code")["clicks"].agg(["sum", "size", "max"])
    top = totals.nlargest(3, ["sum", "max"])
    if shop.index[0] % 4 == 0:
        print("row", shop.index[0], "vocabulary", len(codes))
    spread = shop["clicks"].describe()
    return pd.Series(
        {
            "top": top.index[0],
            "median": spread["50%"],
            "share": top["sum"].sum() / max(totals["sum"].sum(), 1),
        }
    )


report = searches.groupby("shop")[["query", "clicks"]].apply(summarise)
report.to_csv("shops.csv")
pd.Series(codes).to_csv("codes.csv")
