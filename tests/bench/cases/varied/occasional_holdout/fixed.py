import argparse
import io

import torch
import torch.nn.functional as F
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=10000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
x = torch.rand(args.size, 30)
y = x[:, :3].prod(1, keepdim=True)
cut = args.size // 10
net = nn.Sequential(nn.Linear(30, 48), nn.GELU(), nn.Linear(48, 1))
opt = torch.optim.Adam(net.parameters())
best = float("inf")
for step in range(1, 601):
    i = torch.randint(cut, args.size, (64,))
    opt.zero_grad()
    F.mse_loss(net(x[i]), y[i]).backward()
    opt.step()
    if step % 150 == 0:
        with torch.inference_mode():
            score = F.mse_loss(net(x[:cut]), y[:cut]).item()
        if score < best:
            best, checkpoint = score, io.BytesIO()
            torch.save(net.state_dict(), checkpoint)
print(best)
