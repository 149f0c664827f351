import argparse
import random


def responses(n, rng):
    return [{"age": rng.randint(18, 90), "score": rng.gauss(5, 2)} for _ in range(n)]


def split(rows, fraction, rng):
    held_out = rng.sample(range(len(rows)), int(fraction * len(rows)))  # blame
    train, test = [], []
    for position, row in enumerate(rows):
        if position in held_out:  # blame
            test.append(row)
        else:
            train.append(row)
    return train, test


def mean_score(rows):
    return sum(row["score"] for row in rows) / len(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=5000)
    args = parser.parse_args()
    rng = random.Random(47)
    rows = responses(args.size, rng)
    train, test = split(rows, 0.2, rng)
    print(
        f"train {len(train)} ({mean_score(train):.2f})  test {len(test)} ({mean_score(test):.2f})"
    )
