import argparse
import random
import sqlite3

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=20000)
args = parser.parse_args()
random.seed(17)
db = sqlite3.connect(":memory:")
db.execute("CREATE TABLE parcel (code TEXT, kilos REAL)")
for depot in range(10):
    with db:
        db.executemany(
            "INSERT INTO parcel VALUES (?, ?)",
            [(f"P{i}", random.random() * 20) for i in range(depot, args.size, 10)],
        )
db.execute("CREATE INDEX by_code ON parcel (code)")
load = 0.0
for _ in range(5000):
    code = f"P{random.randrange(args.size)}"
    load += db.execute("SELECT kilos FROM parcel WHERE code = ?", (code,)).fetchone()[0]
print(load)
