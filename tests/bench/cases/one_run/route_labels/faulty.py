import csv
import math
import random

random.seed(8)


class Solver:
    def __init__(self):
        self.table = {}

    def solve(self, name, stops):
        self.name = name
        self.distance = [[math.dist(a, b) for b in stops] for a in stops]
        return self.shortest(0, (1 << len(stops)) - 2)

    def shortest(self, here, remaining):
        if not remaining:
            return self.distance[here][0]
        key = (self.name, here, remaining)
        if key in self.table:
            return self.table[key]
        best = math.inf
        for stop, length in enumerate(self.distance[here]):
            if remaining >> stop & 1:
                best = min(best, length + self.shortest(stop, remaining ^ (1 << stop)))
        self.table[key] = best
        return best


solver = Solver()
with open("labels.csv", "w", newline="") as handle:
    writer = csv.writer(handle)
    for number in range(240):
        count = random.choice([7, 8, 9, 10, 11, 12, 13])
        stops = [(random.random(), random.random()) for _ in range(count)]
        length = solver.solve(f"route-{number}", stops)
        writer.writerow([number, count, length])
        if number % 14 == 0:
            print(number, count, round(length, 3))
