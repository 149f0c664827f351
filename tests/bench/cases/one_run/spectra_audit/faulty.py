import logging
import logging.handlers
import os
import tempfile

import numpy as np

log = logging.getLogger("spectra")
rng = np.random.default_rng(3)


def configure_logging(folder):
    to_file = logging.FileHandler(os.path.join(folder, "run.log"))
    to_file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    batched = logging.handlers.MemoryHandler(50, flushLevel=logging.ERROR)
    log.addHandler(batched)
    log.setLevel(logging.INFO)
    return to_file


def read_trace(length=32768):
    time = np.arange(length)
    return np.sin(time * rng.uniform(0.01, 1.0)) + rng.normal(0, 0.5, length)


def dominant_bin(number, trace):
    power = np.abs(np.fft.rfft(trace * np.hanning(len(trace)))) ** 2
    peak = int(power.argmax())
    if power[peak] / power.sum() < 0.39:
        log.info("trace %d has a broad peak at %d: %s", number, peak, power)
    return peak


def main():
    with tempfile.TemporaryDirectory() as folder:
        handler = configure_logging(folder)
        peaks = []
        for number in range(2000):
            peaks.append(dominant_bin(number, read_trace()))
            if number % 100 == 99:
                print(number + 1, "traces, median bin", np.median(peaks[-100:]))
        logging.shutdown()
        handler.close()


main()
