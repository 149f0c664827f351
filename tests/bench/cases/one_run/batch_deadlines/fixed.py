import sched
import time

import numpy as np
import pandas as pd

rng = np.random.default_rng(14)
timers = sched.scheduler(time.monotonic)
TIMEOUT = 900


def read_trips():
    rows = int(rng.integers(4000, 8000))
    return pd.DataFrame(
        {
            "zone": rng.integers(0, 60, rows),
            "minutes": rng.gamma(3, 5, rows),
            "km": rng.gamma(2, 3, rows),
            "fare": rng.gamma(4, 4, rows),
        }
    )


def process(number, trips):
    def on_timeout():
        trips.to_csv(f"stalled_{number}.csv")

    deadline = timers.enter(TIMEOUT, 1, on_timeout)
    valid = trips[trips["minutes"] > 2].assign(speed=lambda t: 60 * t["km"] / t["minutes"])
    timers.run(blocking=False)
    result = valid.groupby("zone").agg(
        trips=("fare", "size"), fares=("fare", "sum"), speed=("speed", "sum")
    )
    timers.cancel(deadline)
    return result


totals = process(0, read_trips())
for number in range(1, 701):
    totals = totals.add(process(number, read_trips()), fill_value=0)
    if number % 35 == 0:
        print(number, "batches,", int(totals["trips"].sum()), "trips")
