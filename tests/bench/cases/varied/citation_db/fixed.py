import argparse
import random
import sqlite3

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=15000)
args = parser.parse_args()
random.seed(7)
db = sqlite3.connect(":memory:")
db.execute("CREATE TABLE cites (source INTEGER, target INTEGER)")
db.executemany(
    "INSERT INTO cites VALUES (?, ?)", ((i, i * 31 % (args.size // 5)) for i in range(args.size))
)
db.execute("CREATE INDEX by_target ON cites (target)")
counts = {}
for paper in random.sample(range(args.size // 5), 250):
    (counts[paper],) = db.execute(
        "SELECT COUNT(*) FROM cites WHERE target = ?",
        (paper,),
    ).fetchone()
print(sum(counts.values()))
