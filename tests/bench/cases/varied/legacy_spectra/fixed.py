import argparse

import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd import Variable


def to_var(array):
    return Variable(array.float())


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=8000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
raw = torch.rand(args.size, 160)
octane = raw[:, 20:30].sum(1, keepdim=True)
spectra = to_var(raw)
net = nn.Sequential(nn.Linear(160, 32), nn.Tanh(), nn.Linear(32, 1))
opt = torch.optim.RMSprop(net.parameters(), lr=1e-3)
it = 0
while it < 50:
    lo = it * 64 % (args.size - 64)
    loss = F.mse_loss(net(spectra[lo : lo + 64]), octane[lo : lo + 64])
    opt.zero_grad()
    loss.backward()
    opt.step()
    it += 1
print(loss.item())
