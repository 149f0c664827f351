import argparse

import torch
import torch.nn.functional as F
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=40000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
tags = nn.EmbeddingBag(args.size, 32, sparse=True)
posts = torch.randint(args.size, (args.size, 6))
liked = torch.rand(args.size).round()
opt = torch.optim.Adagrad(tags.parameters(), lr=0.1)
for step in range(200):
    i = torch.randint(args.size, (64,))
    loss = F.binary_cross_entropy_with_logits(tags(posts[i]).sum(1), liked[i])
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
