import argparse

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Gestures(Dataset):
    def __init__(self, n):
        self.moves = torch.randn(n, 48)
        self.kind = self.moves[:, :3].argmax(1)

    def __len__(self):
        return len(self.moves)

    def __getitem__(self, i):
        return self.moves[i] + 0.05 * torch.randn(48), self.kind[i]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=1500)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    loader = DataLoader(Gestures(args.size), batch_size=128, shuffle=True, num_workers=1)
    net = nn.Linear(48, 3)
    opt = torch.optim.SGD(net.parameters(), 0.1)
    for epoch in range(3):
        losses = []
        for x, y in loader:
            loss = F.cross_entropy(net(x), y)
            opt.zero_grad()
            loss.backward()
            opt.step()
            losses.append(loss.detach())
        print(epoch, torch.stack(losses).mean().item())


if __name__ == "__main__":
    main()
