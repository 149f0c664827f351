import argparse

import torch
import torch.nn.functional as F
from torch import nn


class Meter:
    def __init__(self):
        self.pred, self.true = [], []

    def add(self, pred, true):
        self.pred.extend(pred.tolist())
        self.true.extend(true.tolist())

    @property
    def value(self):
        same = torch.tensor(self.pred) == torch.tensor(self.true)
        return same.float().mean().item()


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=6000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
x = torch.randn(args.size, 20)
y = (x[:, 0] > 0).long()
net, meter = nn.Linear(20, 2), Meter()
opt = torch.optim.SGD(net.parameters(), 0.1)
for start in range(0, args.size, 100):
    logits = net(x[start : start + 100])
    opt.zero_grad()
    F.cross_entropy(logits, y[start : start + 100]).backward()
    opt.step()
    meter.add(logits.argmax(1), y[start : start + 100])
status = f"accuracy {meter.value:.3f}"
print(status)
