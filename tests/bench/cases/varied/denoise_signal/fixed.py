import argparse

import torch
import torch.nn.functional as F

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=40000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
noisy = torch.linspace(0, 40, args.size).sin().sign() + 0.3 * torch.randn(args.size)
clean = noisy.clone().requires_grad_(True)
opt = torch.optim.Adam([clean], lr=0.02)
for _ in range(80):
    opt.zero_grad()
    loss = F.mse_loss(clean, noisy) + clean.diff().abs().mean()
    loss.backward()
    opt.step()
print(loss.item())
