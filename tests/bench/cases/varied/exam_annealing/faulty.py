import argparse
import copy
import math
import random


def penalty(exam):
    return abs(exam["slot"] - exam["wanted"])


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=500)
args = parser.parse_args()
random.seed(8)
plan = [{"slot": random.randrange(40), "wanted": i % 40} for i in range(args.size)]
heat = 5.0
while heat > 2.0:
    k = random.randrange(len(plan))
    trial = copy.deepcopy(plan)  # blame
    trial[k]["slot"] = random.randrange(40)
    change = penalty(trial[k]) - penalty(plan[k])
    if random.random() < math.exp(-change / heat):
        plan = trial
    heat *= 0.99
print(sum(map(penalty, plan)))
