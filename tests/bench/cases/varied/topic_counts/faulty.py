import argparse
import random
from collections import Counter


def abstracts(n):
    for _ in range(n):
        yield [f"term{random.randrange(8 * n)}" for _ in range(3)] + ["the", "of"]


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=350)
args = parser.parse_args()
random.seed(13)
total = Counter()
for words in abstracts(args.size):
    total = total + Counter(words)  # blame
print(total.most_common(3))
