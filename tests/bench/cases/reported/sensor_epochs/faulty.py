import argparse

import numpy as np
import torch
from torch import nn


def load(size):
    readings = np.random.default_rng(5).standard_normal((size, 200), dtype=np.float32)
    inputs = torch.from_numpy(readings).clone().requires_grad_(True)  # blame
    return inputs, torch.from_numpy(readings[:, :1] * 2)


def fit(inputs, targets):
    net = nn.Linear(200, 1)
    optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
    for _ in range(2):
        for x, y in zip(range(0, len(inputs), 100), targets.split(100)):
            loss = nn.functional.mse_loss(net(inputs[x : x + 100]), y)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return loss.item()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=4000)
    torch.set_num_threads(1)
    torch.manual_seed(5)
    print(fit(*load(parser.parse_args().size)))
