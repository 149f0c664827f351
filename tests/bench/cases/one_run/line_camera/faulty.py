import queue
import threading
import time

import numpy as np
from scipy import ndimage

frames = queue.Queue()
stop = threading.Event()


def read_frames():
    rng = np.random.default_rng(3)
    while not stop.is_set():
        frame = rng.integers(0, 255, (320, 320), dtype=np.uint8)
        while not stop.is_set():
            try:
                frames.put(frame, timeout=0.1)
                break
            except queue.Full:
                continue
        time.sleep(0.002)


def count_marks(frame):
    smooth = ndimage.gaussian_filter(frame.astype(np.float32), 4)
    edges = np.hypot(ndimage.sobel(smooth, 0), ndimage.sobel(smooth, 1))
    return ndimage.label(edges > np.percentile(edges, 99))[1]


reader = threading.Thread(target=read_frames)
reader.start()
marks = []
for number in range(750):
    marks.append(count_marks(frames.get()))
    if number % 30 == 0:
        print(number, "marks", np.mean(marks[-30:]))
stop.set()
reader.join()
