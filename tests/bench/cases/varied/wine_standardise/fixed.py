import argparse

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=6000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
table = np.random.default_rng(0).random((args.size, 64))
X = torch.tensor(
    table,
    dtype=torch.float32,
)
X = (X - X.mean(0)) / X.std(0)
y = torch.from_numpy(table[:, 0] > 0.5).float()
clf = nn.Linear(64, 1)
opt = torch.optim.SGD(clf.parameters(), lr=0.1)
for step in range(35):
    pick = torch.randint(len(X), (64,))
    loss = F.binary_cross_entropy_with_logits(clf(X[pick]).squeeze(1), y[pick])
    opt.zero_grad()
    loss.backward(retain_graph=True)
    opt.step()
print(loss.item())
