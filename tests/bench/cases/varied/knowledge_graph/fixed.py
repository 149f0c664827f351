import argparse

import torch
import torch.nn.functional as F
from torch import nn


class TransE(nn.Module):
    def __init__(self, entities):
        super().__init__()
        self.ent = nn.Embedding(entities, 50, sparse=True)
        self.rel = nn.Embedding(12, 50, sparse=True)

    def forward(self, h, r, t):
        head, tail = F.normalize(self.ent(h)), F.normalize(self.ent(t))
        return (head + self.rel(r) - tail).norm(dim=1)


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=15000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
model = TransE(args.size)
opt = torch.optim.SGD(model.parameters(), lr=0.05)
for step in range(60):
    h, t, corrupt = torch.randint(args.size, (3, 128))
    r = (h + t) % 12
    loss = F.relu(1 + model(h, r, t) - model(h, r, corrupt)).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
