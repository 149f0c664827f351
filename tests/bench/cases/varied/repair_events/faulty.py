import argparse
import random

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=2500)
args = parser.parse_args()
random.seed(9)
events = [(random.expovariate(0.01), machine) for machine in range(args.size)]
repairs = []
while len(repairs) < 500:
    events.sort(key=lambda event: event[0], reverse=True)  # blame
    now, machine = events.pop()
    repairs.append(machine)
    events.append((now + random.expovariate(0.01), machine))
print(now, len(set(repairs)))
