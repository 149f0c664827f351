import numpy as np
import pandas as pd

rng = np.random.default_rng(8)


class FeedError(ValueError):
    pass


def download(rows=20000):
    table = pd.DataFrame(
        rng.lognormal(2, 0.4, (rows, 4)), columns=["price", "cost", "weight", "stock"]
    )
    if rng.random() < 0.25:
        table.loc[rng.integers(rows), "price"] = -1.0
    return table


def margin_quantiles(feed):
    table = download()
    table["margin"] = 1 - table["cost"] / table["price"]
    quantiles = table["margin"].quantile([0.1, 0.5, 0.9]).tolist()
    if (table["price"] <= 0).any():
        raise FeedError(f"feed {feed}: non-positive price")
    return quantiles


class Importer:
    def __init__(self):
        self.accepted = {}
        self.rejected = []

    def run(self, feeds):
        for feed in feeds:
            try:
                self.accepted[feed] = margin_quantiles(feed)
            except FeedError as error:
                self.rejected.append((feed, str(error)))


importer = Importer()
for start in range(0, 1000, 50):
    importer.run(range(start, start + 50))
    print(len(importer.accepted), "accepted,", len(importer.rejected), "rejected")
with open("rejected.txt", "w") as out:
    out.writelines(f"{error}\n" for _, error in importer.rejected)
