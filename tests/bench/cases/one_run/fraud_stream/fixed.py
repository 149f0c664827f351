import numpy as np
from meters_fixed import AucMeter
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import StandardScaler

rng = np.random.default_rng(21)
direction = rng.normal(size=60)


def transactions(batches):
    for _ in range(batches):
        X = rng.normal(size=(int(rng.integers(250, 450)), 60))
        yield X, (X @ direction + rng.normal(0, 4, len(X)) > 6).astype(int)


def main():
    scaler = StandardScaler()
    model = SGDClassifier(loss="log_loss", alpha=1e-2, random_state=0)
    meter = AucMeter()
    curve = []
    for step, (X, y) in enumerate(transactions(260)):
        X = scaler.partial_fit(X).transform(X)
        if step >= 5:
            meter.update(y, model.decision_function(X))
            curve.append(meter.value())
        model.partial_fit(X, y, classes=[0, 1])
        if step % 20 == 19:
            print(f"batch {step}: AUC {curve[-1]:.4f}")
    np.savetxt("auc.txt", curve)


main()
