"""Trains a small model. Two flags each plant a fault that shows only as the steps go by."""

import argparse

import torch
from torch import nn

STEPS, BATCH_SIZE, FEATURES = 400, 256, 128

parser = argparse.ArgumentParser()
parser.add_argument("--keep-graph", action="store_true", help="add up tensors, and not numbers")
parser.add_argument("--score-history", action="store_true", help="score every step so far")
args = parser.parse_args()

torch.set_num_threads(1)
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(FEATURES, 256), nn.ReLU(), nn.Linear(256, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)


def errors_on_a_batch() -> torch.Tensor:
    rows = torch.randn(BATCH_SIZE, FEATURES)
    return (model(rows).squeeze(1) - rows[:, 0]).square()


held_out_total, history = 0.0, []
for step in range(1, STEPS + 1):
    errors = errors_on_a_batch()
    optimizer.zero_grad()
    errors.mean().backward()
    optimizer.step()

    held_out = errors_on_a_batch().mean()
    held_out_total += held_out if args.keep_graph else held_out.item()

    history.append(errors.detach())
    ranked = torch.cat(history).sort().values
    if not args.score_history:
        del history[:-10]
    if step % 100 == 0:
        print(f"step {step}: held out {held_out_total / step:.3f}, worst {ranked[-1]:.3f}")
