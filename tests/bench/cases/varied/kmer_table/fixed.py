import argparse
import random

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=150000)
args = parser.parse_args()
random.seed(8)
abundance = dict(zip(range(0, 7919 * args.size, 7919), range(args.size)))
probes = [7919 * int(random.random() * args.size) for _ in range(2000 * 100)]
coverage = []
for lo in range(0, len(probes), 2000):
    coverage.append(sum(map(abundance.__getitem__, probes[lo : lo + 2000])))
print(max(coverage))
