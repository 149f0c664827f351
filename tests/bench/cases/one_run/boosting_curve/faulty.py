import json

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split


def load_listings(count=5000):
    rng = np.random.default_rng(12)
    features = rng.normal(size=(count, 14))
    rent = (
        900
        + 120 * features[:, 0]
        + 80 * np.sin(features[:, 1] * 2)
        + 60 * features[:, 2] * features[:, 3]
    )
    return features, rent + rng.normal(0, 20, count)


def main():
    x_train, x_test, y_train, y_test = train_test_split(*load_listings(), random_state=0)
    model = GradientBoostingRegressor(max_depth=4, random_state=0)
    curve = {}
    for trees in range(6, 67, 6):
        model.set_params(n_estimators=trees)
        model.fit(x_train, y_train)
        curve[trees] = mean_absolute_error(y_test, model.predict(x_test))
        print(trees, "trees", round(curve[trees], 2))
    with open("curve.json", "w") as handle:
        json.dump(curve, handle)


if __name__ == "__main__":
    main()
