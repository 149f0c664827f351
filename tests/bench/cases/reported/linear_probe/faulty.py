import argparse

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=8000)
parser.add_argument("--steps", type=int, default=30)
cfg = parser.parse_args()

torch.set_num_threads(1)
torch.manual_seed(11)

signals = torch.randn(cfg.size, 48)
classes = (signals[:, 0] > 0).long() + (signals[:, 1] > 0).long()

encoder = nn.Sequential(nn.Linear(48, 96), nn.ReLU(), nn.Linear(96, 64))
encoder.eval()
codes = encoder(signals)  # blame

probe = nn.Linear(64, 3)
opt = torch.optim.SGD(probe.parameters(), lr=0.5)
xent = nn.CrossEntropyLoss()

history = []
for step in range(cfg.steps):
    batch = torch.randint(0, cfg.size, (128,))
    loss = xent(probe(codes[batch]), classes[batch])
    opt.zero_grad()
    loss.backward(retain_graph=True)
    opt.step()
    history.append(loss.item())

print("first %.3f last %.3f" % (history[0], history[-1]))
