"""Train a small classifier for one epoch of exactly 20 minibatches, whatever the dataset's size."""

import argparse

import torch
from torch import nn

FEATURES, CLASSES = 784, 10
MINIBATCHES, BATCH_SIZE = 20, 64

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=8000, help="rows in the dataset")
parser.add_argument("--requires-grad", action="store_true", help="track gradients of the data")
args = parser.parse_args()

torch.set_num_threads(1)
torch.manual_seed(0)

data = torch.randn(args.size, FEATURES, requires_grad=args.requires_grad)
labels = data[:, :CLASSES].argmax(dim=1)

model = nn.Sequential(nn.Linear(FEATURES, 64), nn.ReLU(), nn.Linear(64, CLASSES))
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)

for step in range(1, MINIBATCHES + 1):
    rows = torch.randint(args.size, (BATCH_SIZE,))
    loss = nn.functional.cross_entropy(model(data[rows]), labels[rows])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"minibatch {step:2}  loss {loss.item():.4f}")
