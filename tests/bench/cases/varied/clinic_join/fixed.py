import argparse
import random
from collections import Counter
from dataclasses import dataclass


@dataclass
class Patient:
    mrn: int
    ward: str


def wards_visited(visits, patients):
    by_mrn = {p.mrn: p for p in patients}
    for mrn in visits:
        patient = by_mrn[mrn]
        yield patient.ward


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=1200)
args = parser.parse_args()
random.seed(4)
patients = [Patient(9000 + i, random.choice("ABCDE")) for i in range(args.size)]
visits = [9000 + random.randrange(args.size) for _ in range(args.size)]
print(Counter(wards_visited(visits, patients)))
