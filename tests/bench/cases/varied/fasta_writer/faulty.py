import argparse
import random


class Fasta:
    def __init__(self):
        self.text = ""  # blame

    def add(self, name, bases):
        self.text += f">{name}\n{bases}\n"  # blame

    def render(self):
        return self.text


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=3500)
args = parser.parse_args()
random.seed(3)
genome = "".join(random.choices("ACGT", k=5000))
out = Fasta()
for i in range(args.size):
    at = random.randrange(4900)
    out.add(f"read{i}", genome[at : at + 100])
print(len(out.render()))
