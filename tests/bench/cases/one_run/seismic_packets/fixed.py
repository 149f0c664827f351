import zlib

import numpy as np

rng = np.random.default_rng(5)


def receive(count):
    for start in range(0, count, 8):
        for seq in start + rng.permutation(8):
            body = rng.normal(size=4096).astype(np.float32).tobytes()
            noisy = seq > 13000 and rng.random() < 0.003
            yield int(seq), body, zlib.crc32(body) ^ int(noisy)


def verified(packets):
    for seq, body, checksum in packets:
        if zlib.crc32(body) == checksum:
            yield seq, np.frombuffer(body, np.float32)


def filtered(packets):
    for seq, samples in packets:
        spectrum = np.fft.rfft(samples)
        spectrum[600:] = 0
        if seq % 800 == 0:
            print("packet", seq)
        yield seq, np.fft.irfft(spectrum).astype(np.float32)


def in_order(packets):
    waiting = {}
    expected = 0
    for seq, samples in packets:
        waiting[seq] = samples
        if len(waiting) > 64:
            expected = min(waiting)
        while expected in waiting:
            yield waiting.pop(expected)
            expected += 1
    for seq in sorted(waiting):
        yield waiting.pop(seq)


peaks = [float(np.abs(s).max()) for s in in_order(filtered(verified(receive(26000))))]
print(len(peaks), "packets, peak", max(peaks))
