import random
import sys
from collections import Counter

sys.setrecursionlimit(5000)
random.seed(17)
HOUSEHOLDS = 120
parent = {}


def find(node):
    above = parent.setdefault(node, node)
    if above == node:
        return node
    parent[node] = find(above)
    return parent[node]


def link(known, new):
    parent[find(new)] = find(known)


def visits(count):
    for _ in range(count):
        account = f"account-{random.randrange(HOUSEHOLDS)}"
        cookie = f"cookie-{random.getrandbits(48):012x}"
        dwell = [random.lognormvariate(2, 1) for _ in range(random.randint(60, 200))]
        yield account, cookie, dwell


for day in range(30):
    minutes = Counter()
    for account, cookie, dwell in visits(1400):
        link(account, cookie)
        minutes[find(account)] += sum(dwell) / 60
    print("day", day, "longest", round(max(minutes.values()), 1))
