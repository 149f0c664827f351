import argparse
import json
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=2000)
args = parser.parse_args()
random.seed(5)
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "stations.json")
    path.write_text(
        json.dumps({f"S{i}": {"alt": i % 900, "lat": i % 90} for i in range(args.size)})
    )

    def sea_level(query):
        name, pressure = query
        stations = json.loads(path.read_text())  # blame
        return pressure + stations[name]["alt"] / 8.3

    queries = [(f"S{random.randrange(args.size)}", random.gauss(960, 9)) for _ in range(80)]
    with ThreadPoolExecutor(2) as pool:
        print(max(pool.map(sea_level, queries)))
