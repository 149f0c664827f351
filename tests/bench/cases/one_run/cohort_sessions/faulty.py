import random
import weakref
from collections import defaultdict

random.seed(17)
PAGES = ["home", "search", "item", "cart", "pay"]
indexes = weakref.WeakKeyDictionary()


class Cohort:
    def __init__(self, name):
        self.name = name
        self.events = [
            (random.randrange(300), random.random() * 86400, random.choice(PAGES))
            for _ in range(3000)
        ]


class UserIndex:
    def __init__(self, cohort):
        self.cohort = cohort
        self.rows = defaultdict(list)
        for row, event in enumerate(cohort.events):
            self.rows[event[0]].append(row)

    def journeys(self):
        for rows in self.rows.values():
            yield [page for _, _, page in sorted(self.cohort.events[row] for row in rows)]


def index_of(cohort):
    if cohort not in indexes:
        indexes[cohort] = UserIndex(cohort)
    return indexes[cohort]


def transitions(cohort, source, target):
    return sum((source, target) in zip(pages, pages[1:]) for pages in index_of(cohort).journeys())


for week in range(34):
    funnel = [0] * 4
    for country in range(14):
        cohort = Cohort(f"w{week}-c{country}")
        for stage in range(4):
            funnel[stage] += transitions(cohort, PAGES[stage], PAGES[stage + 1])
    print("week", week, funnel)
