from collections import deque

from sklearn.metrics import roc_auc_score


class AucMeter:
    def __init__(self):
        self.labels = deque(maxlen=5000)
        self.scores = deque(maxlen=5000)

    def update(self, labels, scores):
        self.labels.extend(labels.tolist())
        self.scores.extend(scores.tolist())

    def value(self):
        return roc_auc_score(self.labels, self.scores)
