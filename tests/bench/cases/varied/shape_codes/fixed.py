import argparse

import torch
import torch.nn.functional as F
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=12000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
codes = nn.Embedding.from_pretrained(0.01 * torch.rand(args.size, 32), freeze=False, sparse=True)
radius = torch.rand(args.size)
decoder = nn.Sequential(nn.Linear(35, 48), nn.ReLU(), nn.Linear(48, 1))
opt = torch.optim.AdamW(decoder.parameters(), 1e-3)
code_opt = torch.optim.SparseAdam(codes.parameters(), 1e-3)
for step in range(50):
    shape = torch.randint(args.size, (96,))
    xyz = torch.randn(96, 3)
    z = codes(shape)
    sdf = decoder(torch.cat([z, xyz], 1)).squeeze(1)
    loss = F.l1_loss(sdf, xyz.norm(dim=1) - radius[shape])
    opt.zero_grad()
    code_opt.zero_grad()
    loss.backward()
    opt.step()
    code_opt.step()
print(loss.item())
