import multiprocessing
import random
import re
from collections import Counter

TOPICS = {
    "billing": {"invoice", "refund"},
    "access": {"password", "login"},
    "shipping": {"parcel", "late"},
}
VOCABULARY = [f"word{i}" for i in range(3000)] + sorted(set().union(*TOPICS.values()))
tagger = None


class Tagger:
    def __init__(self):
        self.pattern = re.compile(r"\w+")

    def parse(self, ticket, text):
        return self.pattern.findall(text.lower())

    def tag(self, ticket, text):
        counts = Counter(self.parse(ticket, text))
        return max(TOPICS, key=lambda topic: sum(counts[word] for word in TOPICS[topic]))


def start_worker():
    global tagger
    tagger = Tagger()


def handle(ticket):
    rng = random.Random(ticket)
    text = " ".join(rng.choices(VOCABULARY, k=rng.randint(100, 500)))
    return tagger.tag(ticket, text)


def main():
    totals = Counter()
    with multiprocessing.Pool(2, initializer=start_worker) as pool:
        for done, topic in enumerate(pool.imap_unordered(handle, range(30000), chunksize=100), 1):
            totals[topic] += 1
            if done % 1500 == 0:
                print(done, dict(totals))


if __name__ == "__main__":
    main()
