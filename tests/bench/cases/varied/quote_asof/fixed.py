import argparse
import random
from bisect import bisect_left, bisect_right

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=50000)
args = parser.parse_args()
random.seed(9)
stamps = sorted(random.random() * 86400 for _ in range(args.size))
busiest = 0
for _ in range(15000):
    trade = random.random() * 86400
    busiest = max(busiest, bisect_right(stamps, trade) - bisect_left(stamps, trade - 60))
print(busiest)
