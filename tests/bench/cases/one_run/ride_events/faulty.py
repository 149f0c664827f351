import random
from collections import Counter

random.seed(2)


def events(count, lanes=3000):
    active = [None] * lanes
    for tick in range(count):
        lane = random.randrange(lanes)
        if active[lane] is None:
            active[lane] = f"ride-{tick:09d}"
            yield "request", active[lane], tick
        elif random.random() < 0.6:
            yield "ping", active[lane], tick
        else:
            ride, active[lane] = active[lane], None
            yield ("cancel" if random.random() < 0.35 else "finish"), ride, tick


class Dispatcher:
    def __init__(self):
        self.rides = {}
        self.totals = Counter()

    def handle(self, kind, ride, tick):
        self.totals[kind] += 1
        if kind == "request":
            self.rides[ride] = {"start": tick, "zone": tick % 40, "route": []}
        elif kind == "ping":
            self.rides[ride]["route"].append((random.random(), random.random()))
        elif kind == "finish":
            record = self.rides.pop(ride)
            self.totals["ticks"] += tick - record["start"]
        else:
            record = self.rides[ride]
            self.totals["cancel", record["zone"]] += 1


dispatcher = Dispatcher()
for kind, ride, tick in events(2_400_000):
    dispatcher.handle(kind, ride, tick)
    if tick % 100_000 == 0:
        print(tick, "finished", dispatcher.totals["finish"])
