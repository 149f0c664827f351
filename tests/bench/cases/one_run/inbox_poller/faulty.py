import csv
import random
import statistics
import tempfile
from pathlib import Path

random.seed(9)


def deliver(inbox, tick):
    for station in range(4):
        with open(inbox / f"{tick:05d}_{station}.csv", "w", newline="") as out:
            csv.writer(out).writerows(
                (minute, round(random.gauss(15, 4), 2)) for minute in range(640)
            )


class Poller:
    def __init__(self, root):
        self.inbox = root / "inbox"
        self.archive = root / "archive"
        self.inbox.mkdir()
        self.archive.mkdir()
        self.means = {}

    def pending(self):
        files = sorted(self.inbox.glob("*.csv"), key=lambda path: path.stat().st_mtime)
        return [path for path in files if path.stem not in self.means]

    def poll(self):
        for path in self.pending():
            with open(path, newline="") as source:
                self.means[path.stem] = statistics.fmean(
                    float(row[1]) for row in csv.reader(source)
                )


with tempfile.TemporaryDirectory() as folder:
    poller = Poller(Path(folder))
    for tick in range(500):
        deliver(poller.inbox, tick)
        poller.poll()
        if tick % 25 == 24:
            print(f"tick {tick}: {len(poller.means)} files read")
