import os
import random
import sys

from town import build


def simulate(agents, rounds):
    names = list(agents)
    for _ in range(rounds):
        speaker, listener = random.sample(names, 2)
        agents[listener] = agents[speaker]


random.seed(int(os.environ.get("SEED", 10)))
agents = build(int(sys.argv[-1]))
simulate(agents, 1500)
print(sum(agents.values()) / len(agents))
