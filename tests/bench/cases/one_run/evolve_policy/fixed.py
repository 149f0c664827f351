import numpy as np
from genome_fixed import Candidate

rng = np.random.default_rng(4)
INPUTS, HIDDEN = 160, 256
observations = rng.normal(size=(96, INPUTS))
actions = np.tanh(observations @ rng.normal(size=INPUTS) / 12)
readout = rng.normal(size=HIDDEN) / 16


def evaluate(candidate):
    predicted = np.tanh(observations @ candidate.weights) @ readout
    candidate.score = -float(np.mean((predicted - actions) ** 2))
    return candidate


def next_generation(population, sigma):
    children = [evaluate(parent.mutate(rng, sigma)) for parent in population for _ in range(3)]
    children.sort(key=lambda child: child.score, reverse=True)
    return children[:2]


def main():
    population = [evaluate(Candidate(rng.normal(size=(INPUTS, HIDDEN)) / 12)) for _ in range(2)]
    curve = []
    for generation in range(600):
        population = next_generation(population, 0.004 * 0.997**generation)
        curve.append(population[0].score)
        if generation % 30 == 29:
            print(population[0].describe())
            np.save("champion.npy", population[0].weights)


main()
