import argparse

import numpy as np
import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=8000)
args = parser.parse_args()

torch.set_num_threads(1)
torch.manual_seed(0)
rng = np.random.default_rng(0)

N_FEATURES = 400
BATCH = 64

raw = rng.standard_normal((args.size, N_FEATURES), dtype=np.float32)
coef = rng.standard_normal((N_FEATURES, 1), dtype=np.float32) / 20

X = torch.tensor(raw, requires_grad=True)  # blame
y = torch.tensor(raw @ coef)

model = nn.Sequential(nn.Linear(N_FEATURES, 64), nn.ReLU(), nn.Linear(64, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
criterion = nn.MSELoss()

for step in range(20):
    rows = torch.randint(len(X), (BATCH,))
    optimizer.zero_grad()
    loss = criterion(model(X[rows]), y[rows])
    loss.backward()
    optimizer.step()

print(f"final loss {loss.item():.4f}")
