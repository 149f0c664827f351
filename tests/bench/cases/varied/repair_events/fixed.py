import argparse
import heapq
import random

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=2500)
args = parser.parse_args()
random.seed(9)
events = [(random.expovariate(0.01), machine) for machine in range(args.size)]
heapq.heapify(events)
repairs = []
while len(repairs) < 500:
    now, machine = heapq.heappop(events)
    repairs.append(machine)
    heapq.heappush(events, (now + random.expovariate(0.01), machine))
print(now, len(set(repairs)))
