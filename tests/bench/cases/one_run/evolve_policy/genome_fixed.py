import itertools

_serial = itertools.count()


class Candidate:
    def __init__(self, weights, parent=None):
        self.id = next(_serial)
        self.weights = weights
        self.parent_id = parent.id if parent else None
        self.score = None

    def mutate(self, rng, sigma):
        noise = rng.normal(0, sigma, self.weights.shape)
        return Candidate(self.weights + noise, parent=self)

    def describe(self):
        origin = self.parent_id
        return f"#{self.id} from #{origin}: {self.score:.5f}"
