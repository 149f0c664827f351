import argparse
import random
import time

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=20000)
args = parser.parse_args()
random.seed(6)
addresses = [f"{i} Mill Lane" for i in range(args.size)]


def geocode(address):
    time.sleep(random.uniform(0.002, 0.008))
    return sum(address.encode()) % 90


print(max(geocode(a) for a in random.sample(addresses, 70)))
