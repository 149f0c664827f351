import argparse
from itertools import islice

import torch
import torch.nn.functional as F
from torch import nn


def balanced(x, y, per_class=32):
    while True:
        pools = [torch.where(y == c)[0] for c in (0, 1)]  # blame
        rows = torch.cat([p[torch.randint(len(p), (per_class,))] for p in pools])
        yield x[rows], y[rows]


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=150000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
payments = torch.rand(args.size, 8)
is_fraud = (payments[:, 0] > 0.95).long()
net = nn.Sequential(nn.Linear(8, 24), nn.ReLU(), nn.Linear(24, 2))
opt = torch.optim.SGD(net.parameters(), 0.1, momentum=0.9)
for xb, yb in islice(balanced(payments, is_fraud), 150):
    opt.zero_grad()
    loss = F.cross_entropy(net(xb), yb)
    loss.backward()
    opt.step()
print(loss.item())
