import argparse
import random
from collections import defaultdict

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=3000)
args = parser.parse_args()
random.seed(5)
mails = [random.choices(range(2000), k=10) for _ in range(args.size)]
examples = [(words, 1 if min(words) < 100 else -1) for words in mails]
weight = defaultdict(float)
epoch = 0
while epoch < 6:
    random.shuffle(examples)
    for words, label in examples:
        if label * sum(weight[w] for w in words) <= 0:
            for w in words:
                weight[w] += label
    epoch += 1
print(len(weight))
