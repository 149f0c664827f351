import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize

rng = np.random.default_rng(7)
ITEMS, BLOCK, TOP = 8000, 16, 10


def item_factors():
    plays = rng.poisson(0.2, (ITEMS, 200)).astype(np.float32)
    return normalize(TruncatedSVD(48, random_state=0).fit_transform(np.log1p(plays)))


def most_similar(factors, start):
    similarity = factors[start : start + BLOCK] @ factors.T
    np.fill_diagonal(similarity[:, start:], -1)
    order = np.argsort(-similarity, axis=1, kind="stable")
    return order[:, :TOP]


def main():
    factors = item_factors()
    neighbours = {}
    for block, start in enumerate(range(0, ITEMS // 2, BLOCK)):
        neighbours[block] = most_similar(factors, start)
        if block % 10 == 9:
            print(f"{start + BLOCK} items done")
    np.save("neighbours.npy", np.vstack(list(neighbours.values())))


if __name__ == "__main__":
    main()
