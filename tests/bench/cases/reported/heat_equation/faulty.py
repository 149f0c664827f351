import argparse
import math

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, RandomSampler


class Measurements(Dataset):
    def __init__(self, coords, temperature):
        self.coords = coords
        self.temperature = temperature
        self.coords.requires_grad = True  # blame

    def __len__(self):
        return self.coords.shape[0]

    def __getitem__(self, i):
        return self.coords[i], self.temperature[i]


def simulate(n):
    coords = torch.rand(n, 3)  # blame
    x, y, t = coords.unbind(1)
    u = torch.sin(math.pi * x) * torch.sin(math.pi * y) * torch.exp(-t)
    return coords, u.unsqueeze(1)


def residual(u, coords):
    (first,) = torch.autograd.grad(u.sum(), coords, create_graph=True)
    (dx,) = torch.autograd.grad(first[:, 0].sum(), coords, create_graph=True)
    (dy,) = torch.autograd.grad(first[:, 1].sum(), coords, create_graph=True)
    return first[:, 2] - 0.05 * (dx[:, 0] + dy[:, 1])


def main():
    ap = argparse.ArgumentParser()
    ap.add_argument("--size", type=int, default=100000)
    opts = ap.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(1)

    data = Measurements(*simulate(opts.size))
    sampler = RandomSampler(data, replacement=True, num_samples=25 * 32)
    loader = DataLoader(data, batch_size=32, sampler=sampler)
    net = nn.Sequential(nn.Linear(3, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1))
    opt = torch.optim.Adam(net.parameters(), lr=2e-3)

    for coords, observed in loader:
        u = net(coords)
        loss = (u - observed).pow(2).mean() + residual(u, coords).pow(2).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()
    print("loss", round(loss.item(), 5))


if __name__ == "__main__":
    main()
