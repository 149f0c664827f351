import argparse
import math
import random

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=2500)
args = parser.parse_args()
random.seed(15)
levels = [random.gauss(3, 0.5) for _ in range(args.size)]
floods = []
for day, level in enumerate(levels, 1):
    usual = math.fsum(levels[:day]) / day  # blame
    if level > 1.4 * usual:
        floods.append(day)
print(len(floods))
