import argparse

import torch
import torch.nn.functional as F
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=6000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
features = torch.rand(args.size, 128)
target = features[:, :4].argmax(1)
layers = [nn.Linear(128, 128) for _ in range(3)]
with torch.no_grad():
    for layer in layers:
        features = F.layer_norm(layer(features).relu(), (128,))
head = nn.Linear(128, 4)
opt = torch.optim.SGD(head.parameters(), 0.05)
for i in torch.randint(args.size, (250, 32)):
    opt.zero_grad()
    loss = F.cross_entropy(head(features[i]), target[i])
    loss.backward()
    opt.step()
print(loss.item())
