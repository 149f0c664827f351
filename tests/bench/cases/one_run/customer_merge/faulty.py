import random
import sqlite3
import tempfile
from difflib import SequenceMatcher
from pathlib import Path

random.seed(4)
STREETS = [
    f"{name} {kind}"
    for name in ("Station", "Mill", "Church", "Victoria")
    for kind in ("Road", "Lane", "Terrace")
]


def records(count):
    for _ in range(count):
        address = f"{random.randint(1, 200)} {random.choice(STREETS)}"
        yield f"User{random.randrange(60000)}@example.com", address


def canonical(address):
    number, street = address.split(" ", 1)
    return (
        f"{number} {max(STREETS, key=lambda known: SequenceMatcher(None, street, known).ratio())}"
    )


def merge(db, email, address):
    row = db.execute("SELECT id FROM customers WHERE lower(email) = ?", (email.lower(),)).fetchone()
    if row:
        db.execute("UPDATE customers SET address = ? WHERE id = ?", (address, row[0]))
    else:
        db.execute("INSERT INTO customers (email, address) VALUES (?, ?)", (email, address))


with tempfile.TemporaryDirectory() as folder:
    db = sqlite3.connect(Path(folder) / "crm.db")
    db.execute("CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT, address TEXT)")
    db.execute("CREATE INDEX by_email ON customers (email)")
    for page in range(20):
        with db:
            for email, address in records(450):
                merge(db, email, canonical(address))
        print("page", page, "merged")
    db.close()
