import random

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Clips(Dataset):
    def __init__(self, count):
        self.count = count
        self.decoded = {}

    def __len__(self):
        return self.count

    def decode(self, index, speed):
        return torch.sin(torch.arange(12000) * speed * (0.05 + index % 4 * 0.2))

    def __getitem__(self, index):
        wave = self.decode(index, random.uniform(0.9, 1.1))
        wave = wave + 0.3 * torch.randn_like(wave)
        frames = torch.stft(wave, 256, window=torch.hann_window(256), return_complex=True)
        return frames.abs().mean(1).log1p(), index % 4


def main():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    loader = DataLoader(
        Clips(320), batch_size=32, shuffle=True, num_workers=1, persistent_workers=True
    )
    model = nn.Sequential(nn.Linear(129, 64), nn.GELU(), nn.Linear(64, 4))
    optimizer = torch.optim.Adam(model.parameters())
    for epoch in range(14):
        correct = 0
        for spectra, words in loader:
            logits = model(spectra)
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits, words).backward()
            optimizer.step()
            correct += (logits.argmax(1) == words).sum().item()
        print(f"epoch {epoch} accuracy {correct / 320:.3f}")


if __name__ == "__main__":
    main()
