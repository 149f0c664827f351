import argparse

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=4000)
size = parser.parse_args().size

torch.set_num_threads(1)
torch.manual_seed(3)
train_x, valid_x = torch.randn(size, 128), torch.randn(2 * size, 128)
train_y, valid_y = train_x[:, :1].sin(), valid_x[:, :1].sin()

net = nn.Sequential(nn.Linear(128, 256), nn.ReLU(), nn.Linear(256, 1))
optimizer = torch.optim.SGD(net.parameters(), lr=0.02)

for epoch in range(8):
    order = torch.randperm(size)
    shuffled_x, shuffled_y = train_x[order], train_y[order]
    for start in range(0, size, 256):
        loss = (
            (net(shuffled_x[start : start + 256]) - shuffled_y[start : start + 256]).square().mean()
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    with torch.no_grad():
        valid_loss = (net(valid_x) - valid_y).square().mean()
    print(epoch, round(valid_loss.item(), 4))
