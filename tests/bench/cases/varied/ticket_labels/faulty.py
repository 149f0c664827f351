import argparse
import random


class Encoder:
    def fit(self, values):
        self.classes = sorted(set(values))  # blame
        return self

    def transform(self, values):
        return list(map(self.classes.index, values))  # blame


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=1500)
args = parser.parse_args()
random.seed(16)
customers = [f"acct-{random.randrange(args.size):07d}" for _ in range(2 * args.size)]
codes = Encoder().fit(customers).transform(customers)
print(max(codes))
