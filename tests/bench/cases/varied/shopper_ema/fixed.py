import argparse

import torch
import torch.nn.functional as F
from torch import nn


class Shadow:
    def __init__(self, weight, decay=0.99):
        self.value, self.decay = weight.detach().clone(), decay

    @torch.no_grad()
    def update(self, weight, rows):
        self.value[rows] = self.value[rows].lerp(weight[rows], 1 - self.decay)


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=25000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
shoppers = nn.Embedding(args.size, 48, sparse=True)
spend = torch.rand(args.size)
shadow = Shadow(shoppers.weight)
opt = torch.optim.SGD(shoppers.parameters(), lr=0.5)
for step in range(150):
    who = torch.randint(args.size, (128,))
    loss = F.mse_loss(shoppers(who).mean(1), spend[who])
    opt.zero_grad()
    loss.backward()
    opt.step()
    shadow.update(shoppers.weight, who)
print(loss.item(), shadow.value[0, 0].item())
