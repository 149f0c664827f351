import copy

import torch
from torch import nn

torch.manual_seed(1)
torch.set_num_threads(1)
KEEP = 3
inputs = torch.randn(2560, 512)
targets = torch.tanh(inputs @ torch.randn(512, 16) / 20)
model = nn.Sequential(
    nn.Linear(512, 1536), nn.GELU(), nn.Linear(1536, 1536), nn.GELU(), nn.Linear(1536, 16)
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.2)


def fit_round():
    for rows in torch.randperm(2048)[:1536].split(256):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(inputs[rows]), targets[rows]).backward()
        optimizer.step()


@torch.no_grad()
def holdout_error():
    return nn.functional.mse_loss(model(inputs[2048:]), targets[2048:]).item()


ranked = []
for number in range(12):
    fit_round()
    error = holdout_error()
    ranked.append((error, copy.deepcopy(model.state_dict())))
    ranked.sort(key=lambda entry: entry[0])
    del ranked[KEEP:]
    print(f"round {number} error {error:.4f} best {ranked[0][0]:.4f}")

states = [state for _, state in ranked[:KEEP]]
model.load_state_dict({key: sum(s[key] for s in states) / KEEP for key in states[0]})
print("averaged", holdout_error())
