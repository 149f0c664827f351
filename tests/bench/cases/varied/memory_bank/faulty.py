import argparse

import torch
import torch.nn.functional as F
from torch import nn


class Bank(nn.Module):
    def __init__(self, n, dim):
        super().__init__()
        self.register_buffer("slots", torch.rand(n, dim))

    def forward(self, z, ids):
        others = self.slots[torch.randint(len(self.slots), (64,))]
        logits = torch.cat([(z * self.slots[ids]).sum(1, True), z @ others.T], 1)
        self.slots = self.slots.index_copy(0, ids, z.detach())  # blame
        return -logits.log_softmax(1)[:, 0].mean()


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=12000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
patches = torch.rand(args.size, 24)
encoder, bank = nn.Linear(24, 128), Bank(args.size, 128)
opt = torch.optim.SGD(encoder.parameters(), 0.03)
for step in range(90):
    ids = torch.arange(step * 32, step * 32 + 32) % args.size
    loss = bank(F.normalize(encoder(patches[ids])), ids)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
