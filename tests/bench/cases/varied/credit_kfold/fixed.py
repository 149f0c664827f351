import argparse

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=12000)
args = parser.parse_args()
rng = np.random.default_rng(3)
X = rng.normal(size=(args.size, 25))
y = X[:, 0] - X[:, 1] + rng.normal(size=args.size) > 1
scores = []
for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(X[train], y[train])
    scores.append(roc_auc_score(y[test], model.decision_function(X[test])))
print(np.mean(scores))
