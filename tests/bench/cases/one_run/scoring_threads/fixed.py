import contextlib
import queue
import threading
from collections import Counter

import numpy as np

context = threading.local()
weights = np.random.default_rng(0).normal(size=(200, 256))
requests = queue.Queue(maxsize=32)
outcomes = [Counter(), Counter()]


@contextlib.contextmanager
def span(name, **attributes):
    context.spans.append({"name": name, **attributes})
    try:
        yield
    finally:
        context.spans.pop()


def score(rows):
    with span("score", rows=rows):
        return np.tanh(np.asarray_chkfinite(rows) @ weights).mean(1)


def serve(counts):
    context.spans = []
    while (rows := requests.get()) is not None:
        try:
            counts["flagged"] += int((score(rows) > 0.1).sum())
        except ValueError:
            counts["invalid"] += 1


threads = [threading.Thread(target=serve, args=(counts,)) for counts in outcomes]
for thread in threads:
    thread.start()
rng = np.random.default_rng(1)
for number in range(1, 3601):
    rows = rng.normal(size=(int(rng.integers(60, 200)), 200))
    if rng.random() < 0.18:
        rows[0, rng.integers(200)] = np.nan
    requests.put(rows)
    if number % 200 == 0:
        print(number, "requests,", sum(counts["invalid"] for counts in outcomes), "invalid")
for thread in threads:
    requests.put(None)
for thread in threads:
    thread.join()
