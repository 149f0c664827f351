import argparse
import random


def count(items):
    if len(items) < 2:
        return items, 0
    left, a = count(items[: len(items) // 2])
    right, b = count(items[len(items) // 2 :])
    merged, i, swaps = [], 0, a + b
    for value in right:
        while i < len(left) and left[i] <= value:
            merged.append(left[i])
            i += 1
        swaps += len(left) - i
        merged.append(value)
    return merged + left[i:], swaps


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=6000)
args = parser.parse_args()
random.seed(14)
print(count([i + random.gauss(0, args.size / 4) for i in range(args.size)])[1])
