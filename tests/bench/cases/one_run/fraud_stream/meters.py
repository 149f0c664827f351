from sklearn.metrics import roc_auc_score


class AucMeter:
    def __init__(self):
        self.labels = []
        self.scores = []

    def update(self, labels, scores):
        self.labels.extend(labels.tolist())
        self.scores.extend(scores.tolist())

    def value(self):
        return roc_auc_score(self.labels, self.scores)
