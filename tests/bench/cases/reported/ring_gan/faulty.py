import argparse
import math

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=75000)
opt = parser.parse_args()

torch.set_num_threads(1)
torch.manual_seed(12)

angle = torch.rand(opt.size) * 2 * math.pi
points = torch.stack([angle.cos(), angle.sin()], 1) + 0.05 * torch.randn(opt.size, 2)
loader = DataLoader(TensorDataset(points), batch_size=32, shuffle=True)

G = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 2))
D = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 1))
opt_g = torch.optim.Adam(G.parameters(), 1e-3)
opt_d = torch.optim.Adam(D.parameters(), 1e-3)

for iteration in range(50):
    (real,) = next(iter(loader))  # blame
    fake = G(torch.randn(len(real), 4))

    d_loss = F.softplus(-D(real)).mean() + F.softplus(D(fake.detach())).mean()
    opt_d.zero_grad()
    d_loss.backward()
    opt_d.step()

    g_loss = F.softplus(-D(fake)).mean()
    opt_g.zero_grad()
    g_loss.backward()
    opt_g.step()

print(f"D {d_loss.item():.3f}  G {g_loss.item():.3f}")
