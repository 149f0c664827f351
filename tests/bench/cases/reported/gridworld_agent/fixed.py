import argparse
import random

CELLS = 64
MOVES = (-8, -1, 1, 8)


class ReplayMemory:
    def __init__(self, capacity):
        self.items = []
        self.capacity = capacity
        self.cursor = 0

    def push(self, transition):
        if len(self.items) < self.capacity:
            self.items.append(transition)
        else:
            self.items[self.cursor] = transition
            self.cursor = (self.cursor + 1) % self.capacity

    def sample(self, k):
        return random.sample(self.items, k)


def explore(memory, steps):
    cell = 0
    for _ in range(steps):
        action = random.getrandbits(2)
        after = (cell + MOVES[action]) % CELLS
        memory.push((cell, action, after == CELLS - 1, after))
        cell = after


def learn(memory, updates):
    q = [[0.0] * len(MOVES) for _ in range(CELLS)]
    for _ in range(updates):
        for cell, action, reward, after in memory.sample(64):
            q[cell][action] += 0.1 * (reward + 0.9 * max(q[after]) - q[cell][action])
    return q


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=300000, help="replay capacity")
    args = parser.parse_args()
    random.seed(43)
    memory = ReplayMemory(args.size)
    explore(memory, args.size)
    print("start value", round(max(learn(memory, 1000)[0]), 3))
