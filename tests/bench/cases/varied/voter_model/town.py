import random


def build(population):
    return {f"resident-{i}": random.random() < 0.5 for i in range(population)}
