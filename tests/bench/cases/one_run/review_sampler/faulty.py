import queue
import threading

import numpy as np

ROWS, BATCH = 400_000, 400
rng = np.random.default_rng(14)
features = rng.normal(size=(ROWS, 24)).astype(np.float32)
labels = (features[:, :4].sum(1) > 0).astype(np.float32)
batches = queue.Queue(maxsize=4)


def produce():
    used = np.zeros(ROWS, dtype=bool)
    for number in range(ROWS // BATCH - 4):
        rows = []
        while len(rows) < BATCH:
            row = rng.integers(ROWS)
            if not used[row]:
                used[row] = True
                rows.append(row)
        batches.put((features[rows], labels[rows]))
    batches.put(None)


def consume():
    projection = np.random.default_rng(0).normal(0, 0.2, (24, 512)).astype(np.float32)
    weights = np.zeros(512, dtype=np.float32)
    for step, (x, y) in enumerate(iter(batches.get, None)):
        hidden = np.tanh(x @ projection)
        for _ in range(25):
            error = 1 / (1 + np.exp(-hidden @ weights)) - y
            weights -= 0.01 * hidden.T @ error / len(y)
        if step % 20 == 0:
            print(step, round(float(np.abs(error).mean()), 4))


threads = [threading.Thread(target=produce), threading.Thread(target=consume)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
