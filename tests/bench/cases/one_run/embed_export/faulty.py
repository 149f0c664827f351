import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np

setup = np.random.default_rng(0)
token_table = setup.normal(size=(20000, 128)).astype(np.float32)
projection = setup.normal(size=(128, 256)).astype(np.float32)


def embed(chunk):
    rng = np.random.default_rng(chunk)
    tokens = rng.zipf(1.3, (int(rng.integers(150, 250)), 96)) % len(token_table)
    vectors = np.tanh(token_table[tokens].mean(1) @ projection)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def export(out, chunks):
    offsets = {}
    with ThreadPoolExecutor(2) as pool:
        jobs = {pool.submit(embed, chunk): chunk for chunk in chunks}
        for job in as_completed(jobs):
            chunk = jobs[job]
            offsets[chunk] = out.tell()
            out.write((job.result() * 127).astype(np.int8).tobytes())
            if len(offsets) % 50 == 0:
                print(f"{len(offsets)}/{len(chunks)} chunks written")
    return offsets


if __name__ == "__main__":
    with tempfile.TemporaryFile() as out:
        export(out, range(900))
