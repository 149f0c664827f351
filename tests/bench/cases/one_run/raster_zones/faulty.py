import contextlib
import multiprocessing as mp

import numpy as np
from scipy import ndimage

resources = contextlib.ExitStack()
mask = None


class Scene:
    def __init__(self, number):
        self.bands = np.random.default_rng(number).random((3, 160, 160), dtype=np.float32)

    def __enter__(self):
        return self

    def __exit__(self, *exc):
        self.bands = None


def start_worker():
    global mask
    mask = resources.enter_context(Scene(0)).bands[0] > 0.3


def greenness(number):
    scene = resources.enter_context(Scene(number))
    red, _, infrared = scene.bands
    index = (infrared - red) / (infrared + red + 1e-6)
    return float(ndimage.median_filter(index, 5)[mask].mean())


def main():
    values = []
    with mp.get_context("spawn").Pool(2, initializer=start_worker) as pool:
        for value in pool.imap(greenness, range(1, 561), chunksize=4):
            values.append(value)
            if len(values) % 28 == 0:
                print(len(values), "scenes", round(np.mean(values[-28:]), 5))
    np.save("greenness.npy", values)


if __name__ == "__main__":
    main()
