import argparse

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, RandomSampler

SPEAKERS = 50


class Triplets(Dataset):
    def __init__(self, n):
        self.rng = np.random.default_rng(17)
        self.speaker = self.rng.integers(SPEAKERS, size=n)
        voices = self.rng.standard_normal((SPEAKERS, 16), dtype=np.float32)
        self.clips = voices[self.speaker] + self.rng.standard_normal((n, 16), dtype=np.float32)
        self.by_speaker = [np.flatnonzero(self.speaker == s) for s in range(SPEAKERS)]

    def __len__(self):
        return len(self.clips)

    def __getitem__(self, i):
        who = self.speaker[i]
        same = self.by_speaker[who]
        different = self.by_speaker[(who + self.rng.integers(1, SPEAKERS)) % SPEAKERS]
        return (
            self.clips[i],
            self.clips[self.rng.choice(same)],
            self.clips[self.rng.choice(different)],
        )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=200000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(17)

    data = Triplets(args.size)
    sampler = RandomSampler(data, replacement=True, num_samples=25 * 32)
    loader = DataLoader(data, batch_size=32, sampler=sampler, num_workers=1)
    net = nn.Linear(16, 8, bias=False)
    criterion = nn.TripletMarginLoss()
    for anchor, positive, negative in loader:
        loss = criterion(net(anchor), net(positive), net(negative))
        net.zero_grad()
        loss.backward()
        with torch.no_grad():
            net.weight -= 0.1 * net.weight.grad
    print(f"triplet loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
