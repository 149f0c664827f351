import atexit
import itertools
import shutil
import tempfile
from pathlib import Path

import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

rng = np.random.default_rng(0)
X = rng.normal(size=(3000, 8))
y = np.sin(X[:, 0]) * X[:, 1] + 0.1 * rng.normal(size=len(X))


class Trial:
    def __init__(self, gamma, alpha):
        self.gamma, self.alpha = gamma, alpha
        self.folder = Path(tempfile.mkdtemp(prefix="trial"))
        atexit.register(self.close)

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.close()

    def close(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        atexit.unregister(self.close)

    def run(self):
        self.design = RBFSampler(gamma=self.gamma, n_components=200, random_state=0).fit_transform(
            X
        )
        scores = cross_val_score(Ridge(self.alpha), self.design, y, cv=5)
        np.savetxt(self.folder / "scores.txt", scores)
        return scores.mean()


results = {}
for gamma, alpha in itertools.product(np.geomspace(0.005, 0.5, 10), np.geomspace(1e-3, 10, 6)):
    with Trial(gamma, alpha) as trial:
        results[gamma, alpha] = trial.run()
    print(
        f"gamma {gamma:.3f} alpha {alpha:.3f}: {results[gamma, alpha]:.3f} (best {max(results.values()):.3f})"
    )
