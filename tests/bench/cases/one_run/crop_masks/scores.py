import torch


class Overlap:
    def __init__(self, classes):
        self.classes = classes
        self.pairs = []

    def tally(self, predicted, truth):
        return torch.bincount(
            (truth * self.classes + predicted).flatten(), minlength=self.classes**2
        )

    def update(self, predicted, truth):
        self.pairs.append((predicted, truth))

    def compute(self):
        matrix = sum(self.tally(*pair) for pair in self.pairs).view(self.classes, -1)
        hits = matrix.diag()
        return (hits / (matrix.sum(0) + matrix.sum(1) - hits)).mean().item()
