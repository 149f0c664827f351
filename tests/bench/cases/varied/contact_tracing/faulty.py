import argparse
import random

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=25000)
args = parser.parse_args()
random.seed(2)
n = args.size
contacts = [((i * 7 + 1) % n, random.randrange(n)) for i in range(n)]
generation = dict.fromkeys(range(0, n, 2), 0)
frontier = list(generation)  # blame
while frontier:
    person = frontier.pop(0)  # blame
    for other in contacts[person]:
        if other not in generation:
            generation[other] = generation[person] + 1
            frontier.append(other)
print(len(generation), max(generation.values()))
