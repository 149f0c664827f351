import numpy as np
import pandas as pd

rng = np.random.default_rng(6)
VENUES = np.array(["XNYS", "XNAS", "BATS", "IEXG"])


def fetch_page(page, size=200):
    return pd.DataFrame(
        {
            "order": page * (size - 20) + np.arange(size),
            "venue": VENUES[rng.integers(0, 4, size)],
            "price": rng.normal(100, 2, size).round(2),
            "shares": rng.integers(1, 900, size),
        }
    )


def clean(page):
    page = page[page["price"].between(95, 105)].copy()
    page["value"] = page["price"] * page["shares"]
    page["weight"] = page["value"] / page.groupby("venue")["value"].transform("sum")
    page["rank"] = page.groupby("venue")["price"].rank(pct=True)
    return page


pages = [clean(fetch_page(0))]
for number in range(1, 721):
    page = clean(fetch_page(number))
    pages.append(page)
    if number % 30 == 0:
        print(number, "pages, last price", page["price"].iloc[-1])

ledger = pd.concat(pages, ignore_index=True).drop_duplicates("order", keep="last")
ledger.groupby("venue")["value"].sum().to_csv("venues.csv")
