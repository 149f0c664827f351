import argparse

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import WeightedRandomSampler


def make_sampler(species, draws):
    weights = 1.0 / torch.bincount(species)[species]
    return WeightedRandomSampler(weights, draws)


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=50000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
clips = torch.rand(args.size, 12)
species = (clips[:, 0] ** 2 * 10).long()
net = nn.Linear(12, 10)
opt = torch.optim.Adam(net.parameters(), 1e-2)
schedule = torch.tensor(list(make_sampler(species, 200 * 40))).view(200, 40)
for episode in range(200):
    rows = schedule[episode]
    loss = F.cross_entropy(net(clips[rows]), species[rows])
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
