import argparse
import random
import statistics

from columnar import Table

SYLLABLES = ["ka", "to", "mi", "ra", "su", "ne", "lo", "vi"]


def sentence(rng):
    return " ".join(rng.choices(SYLLABLES, k=rng.randint(4, 14)))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=5000)
    args = parser.parse_args()

    rng = random.Random(40)
    pairs = Table(
        source=[sentence(rng) for _ in range(args.size)],
        target=[sentence(rng) for _ in range(args.size)],
    )
    ratios = []
    for i in rng.sample(range(len(pairs)), 250):
        source, target = pairs["source"][i], pairs["target"][i]  # blame
        ratios.append(len(target.split()) / len(source.split()))
    print(f"median length ratio over {len(ratios)} pairs: {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
