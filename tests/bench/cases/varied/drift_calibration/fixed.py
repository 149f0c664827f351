import argparse

import torch
import torch.nn.functional as F

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=1280)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
reading = torch.rand(args.size, 6)
truth = 1.3 * reading + 0.2
offset = torch.zeros(6, requires_grad=True)
running = 0.0
for x, y in zip(reading.split(20), truth.split(20)):
    loss = F.smooth_l1_loss(x + offset, y)
    running = running + loss.item()
    loss.backward()
    with torch.no_grad():
        offset -= 0.01 * offset.grad
    offset.grad = None
print(offset.tolist())
