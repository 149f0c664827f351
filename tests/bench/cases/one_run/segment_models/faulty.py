import numpy as np
from runlog import get_logger

rng = np.random.default_rng(10)


def load_segment(rows=3500, columns=30):
    X = rng.normal(size=(rows, columns))
    return X, (X @ rng.normal(size=columns) + rng.logistic(size=rows) > 0).astype(float)


def fit(segment, X, y):
    log = get_logger("segments")
    weights = np.zeros(X.shape[1])
    for iteration in range(150):
        chance = 1 / (1 + np.exp(-X @ weights))
        gradient = X.T @ (chance - y) / len(y)
        weights -= gradient
        if iteration % 3 == 0:
            log.info(
                "segment %d iteration %d gradient %.5f",
                segment,
                iteration,
                np.linalg.norm(gradient),
            )
    return weights


accuracies = []
for segment in range(160):
    X, y = load_segment()
    weights = fit(segment, X[:3000], y[:3000])
    accuracies.append(np.mean((X[3000:] @ weights > 0) == y[3000:]))
    if segment % 10 == 9:
        print(f"{segment + 1} segments, mean accuracy {np.mean(accuracies):.3f}")
