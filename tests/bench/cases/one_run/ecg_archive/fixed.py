import gzip
import os
import tempfile

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

RECORDS, LENGTH = 1024, 640


class Recordings(Dataset):
    def __init__(self, path):
        self.path = path
        self.archive = None

    def __len__(self):
        return RECORDS

    def __getitem__(self, index):
        if self.archive is None:
            self.archive = gzip.open(self.path, "rb")
        self.archive.seek(index * LENGTH * 2)
        raw = self.archive.read(LENGTH * 2)
        signal = np.frombuffer(raw, np.int16).astype(np.float32)
        return torch.from_numpy((signal - signal.mean()) / signal.std())[None]


def main():
    torch.manual_seed(20)
    torch.set_num_threads(1)
    model = nn.Sequential(
        nn.Conv1d(1, 64, 9), nn.ReLU(), nn.Conv1d(64, 96, 15), nn.AdaptiveAvgPool1d(1)
    ).eval()
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        path = os.path.join(folder, "ecg.bin.gz")
        with gzip.open(path, "wb", compresslevel=1) as out:
            out.write(
                np.random.default_rng(0).normal(0, 60, RECORDS * LENGTH).astype(np.int16).tobytes()
            )
        scores = []
        for number, batch in enumerate(DataLoader(Recordings(path), batch_size=16, num_workers=1)):
            scores.extend(model(batch).flatten(1).norm(dim=1).tolist())
            if number % 4 == 0:
                print(number, round(scores[-1], 4))
    np.savetxt("scores.txt", scores)


if __name__ == "__main__":
    main()
