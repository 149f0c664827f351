from kedro.pipeline import Node, Pipeline
from rounding import to_cents


def price(orders, rates, currency):
    print("pricing", len(orders), "orders")
    return orders.assign(amount=to_cents(orders["amount"] * rates[currency]))


def group(priced):
    return dict(list(priced.groupby("item"))), float(priced["amount"].sum())


def list_lines(priced):
    for order in priced.itertuples():
        yield f"{order.item} {order.amount}\n"


def summarise(items, total):
    return {"items": len(items), "total": total, "spread": float("nan")}


def register_pipelines():
    nodes = [
        Node(price, ["orders", "rates", "params:currency"], "priced_table"),
        Node(group, "priced_table", ["by_item", "total"]),
        Node(list_lines, "priced_table", "receipt"),
        Node(summarise, ["by_item", "total"], "figures"),
    ]
    return {"__default__": Pipeline(nodes)}
