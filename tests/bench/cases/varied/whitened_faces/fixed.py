import argparse

import torch
import torch.nn.functional as F
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=8000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
faces = torch.randn(args.size, 200)
faces -= faces.mean(0)
values, vectors = torch.linalg.eigh(faces.T @ faces / len(faces))
white = faces @ (vectors[:, -64:] / values[-64:].sqrt())
net = nn.Sequential(nn.Linear(64, 16), nn.Tanh(), nn.Linear(16, 64))
opt = torch.optim.Adam(net.parameters())
for _ in range(80):
    x = white[torch.randint(len(white), (64,))]
    opt.zero_grad()
    loss = F.mse_loss(net(x), x)
    loss.backward()
    opt.step()
print(loss.item())
