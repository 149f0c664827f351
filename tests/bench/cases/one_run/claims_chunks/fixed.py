import os
import tempfile

import numpy as np
import pandas as pd

ROWS, CHUNK = 280_000, 2000
NAMES = ["claim", "clinic", "days", "cents"]


def export(path):
    rng = np.random.default_rng(16)
    pd.DataFrame(
        {
            "claim": np.arange(ROWS),
            "clinic": rng.integers(0, 50, ROWS),
            "days": rng.integers(1, 30, ROWS),
            "cents": rng.integers(-500, 900_000, ROWS),
        }
    ).to_csv(path, index=False, header=False)


def chunks(path):
    with pd.read_csv(path, names=NAMES, chunksize=CHUNK) as reader:
        yield from reader


def priced(frames):
    for frame in frames:
        frame = frame[frame["cents"] > 0]
        yield frame.assign(daily=frame["cents"] / frame["days"])


def outliers(frames):
    for frame in frames:
        limit = frame.groupby("clinic")["daily"].transform(lambda s: s.quantile(0.97))
        yield frame[frame["daily"] > limit]


with tempfile.TemporaryDirectory() as folder:
    source = os.path.join(folder, "claims.csv")
    export(source)
    with open("outliers.csv", "w") as out:
        for number, frame in enumerate(outliers(priced(chunks(source)))):
            frame.to_csv(out, header=number == 0, index=False)
            if number % 9 == 0:
                print(number, len(frame))
