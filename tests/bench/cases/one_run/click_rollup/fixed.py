import json
import random
import sqlite3

random.seed(2)
AGENTS = [
    f"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/{v}.0 Safari/537.36"
    for v in range(90, 130)
]

db = sqlite3.connect(":memory:")
db.executescript("""
    CREATE TABLE staging (batch INTEGER, page INTEGER, dwell REAL, raw TEXT);
    CREATE INDEX staging_batch ON staging (batch);
    CREATE TABLE pages (page INTEGER PRIMARY KEY, views INTEGER, dwell REAL);
""")

ROLLUP = """
    INSERT INTO pages SELECT page, count(*), sum(dwell) FROM staging WHERE batch = ? GROUP BY page
    ON CONFLICT (page) DO UPDATE SET views = views + excluded.views, dwell = dwell + excluded.dwell
"""


def fetch(batch):
    for _ in range(random.randint(1500, 2500)):
        event = {
            "agent": random.choice(AGENTS),
            "cookie": random.randbytes(90).hex(),
            "page": random.randrange(500),
        }
        yield batch, event["page"], random.expovariate(0.1), json.dumps(event)


def load(batch):
    with db:
        db.executemany("INSERT INTO staging VALUES (?, ?, ?, ?)", fetch(batch))
        db.execute(ROLLUP, (batch,))
        db.execute("DELETE FROM staging WHERE batch = ?", (batch,))


for batch in range(200):
    load(batch)
    if batch % 10 == 9:
        print(batch, db.execute("SELECT sum(views), max(dwell / views) FROM pages").fetchone())
db.close()
