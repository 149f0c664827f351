from collections import deque

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

rng = np.random.default_rng(10)
WINDOW_MS = 60_000
COLUMNS = [f"f{i}" for i in range(16)]

sample = rng.normal(size=(6000, 16))
forest = RandomForestClassifier(50, max_depth=8, random_state=0)
forest.fit(sample, sample[:, 0] + sample[:, 1] ** 2 > 3)


def capture(count):
    now = 1_700_000_000.0
    for number in range(count):
        now += rng.exponential(2.0)
        rows = rng.integers(2500, 4000) if number % 50 < 10 else rng.integers(200, 900)
        yield now, pd.DataFrame(rng.normal(size=(rows, 16)), columns=COLUMNS)


window = deque()
flagged = 0
for number, (now, flows) in enumerate(capture(520)):
    flows["risk"] = forest.predict_proba(flows[COLUMNS].to_numpy())[:, 1]
    window.append((now, flows))
    while (now - window[0][0]) * 1000 > WINDOW_MS:
        window.popleft()
    flagged += int((flows["risk"] > 0.8).sum())
    if number % 25 == 24:
        change = flows["risk"].mean() - window[0][1]["risk"].mean()
        print(number, "flagged", flagged, "change", round(change, 4))
