import hashlib
import random
import re
from collections import Counter

random.seed(12)
WORDS = ["".join(random.choices("etaoinshrdlu", k=random.randint(2, 9))) for _ in range(4000)]


def crawl(count):
    previous = ""
    for _ in range(count):
        if random.random() > 0.08:
            previous = (
                " ".join(random.choices(WORDS, k=random.randint(120, 360))).capitalize() + "."
            )
        yield previous


class Corpus:
    def __init__(self):
        self.fingerprints = []
        self.counts = Counter()

    def add(self, text):
        tokens = re.findall(r"[a-z]+", text.lower())
        digest = hashlib.sha1(" ".join(tokens).encode()).hexdigest()
        if digest in self.fingerprints:
            return False
        self.fingerprints.append(digest)
        self.counts.update(tokens)
        return True


corpus = Corpus()
kept = 0
for number, text in enumerate(crawl(27000), 1):
    kept += corpus.add(text)
    if number % 1000 == 0:
        print(f"{number} read, {kept} kept, {len(corpus.counts)} word types")
