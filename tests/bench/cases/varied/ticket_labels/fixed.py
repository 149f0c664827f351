import argparse
import random


class Encoder:
    def fit(self, values):
        self.classes = {v: i for i, v in enumerate(sorted(set(values)))}
        return self

    def transform(self, values):
        return list(map(self.classes.__getitem__, values))


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=1500)
args = parser.parse_args()
random.seed(16)
customers = [f"acct-{random.randrange(args.size):07d}" for _ in range(2 * args.size)]
codes = Encoder().fit(customers).transform(customers)
print(max(codes))
