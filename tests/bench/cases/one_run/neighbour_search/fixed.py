import numpy as np
from sklearn.datasets import make_classification
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import RandomizedSearchCV, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


class CostScorer:
    def __init__(self, costs):
        self.costs = np.array(costs)
        self.calls = []

    def __call__(self, estimator, X, y):
        matrix = confusion_matrix(y, estimator.predict(X), labels=[0, 1])
        cost = (matrix * self.costs).sum() / len(y)
        self.calls.append((cost, estimator[-1].get_params()))
        if len(self.calls) % 10 == 0:
            lowest, winner = min(self.calls, key=lambda call: call[0])
            print(
                f"{len(self.calls)} fits, lowest cost {lowest:.3f} with k={winner['n_neighbors']}"
            )
        return -cost


X, y = make_classification(4000, 40, n_informative=12, weights=[0.8], random_state=0)
scorer = CostScorer([[0, 1], [5, 0]])
search = RandomizedSearchCV(
    make_pipeline(StandardScaler(), KNeighborsClassifier()),
    {
        "kneighborsclassifier__n_neighbors": range(1, 41),
        "kneighborsclassifier__weights": ["uniform", "distance"],
    },
    n_iter=50,
    scoring=scorer,
    cv=ShuffleSplit(4, test_size=0.1, random_state=0),
    random_state=0,
)
search.fit(X, y)
