import argparse
import random


class Gazetteer:
    def __init__(self, rows):
        self.rows, self._index = rows, None

    def population(self, name):
        if self._index is None:
            self._index = {place.lower(): people for place, people in self.rows}
        return self._index.get(name.lower(), 0)


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=40000)
args = parser.parse_args()
random.seed(7)
places = Gazetteer([(f"Town{i}", i % 9000) for i in range(args.size)])
total = 0
for _ in range(5000):
    total += places.population(f"TOWN{random.randrange(args.size)}")
print(total)
