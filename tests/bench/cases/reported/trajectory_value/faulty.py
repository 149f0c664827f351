import argparse

import torch
from torch import nn


class Rollouts:
    def __init__(self, n):
        self.obs = torch.randn(n, 8)
        self.returns = self.obs[:, :3].sum(1, keepdim=True).tanh()

    def __len__(self):
        return self.obs.size(0)

    def batches(self, batch_size, count):
        for _ in range(count):
            idx = torch.randperm(len(self))[:batch_size]  # blame
            yield {"obs": self.obs[idx], "returns": self.returns[idx]}


def update(critic, batch, lr=0.05):
    loss = (critic(batch["obs"]) - batch["returns"]).square().mean()
    grads = torch.autograd.grad(loss, list(critic.parameters()))
    with torch.no_grad():
        for p, g in zip(critic.parameters(), grads):
            p -= lr * g
    return float(loss.detach())


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=200000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(9)

rollouts = Rollouts(args.size)
critic = nn.Sequential(nn.Linear(8, 64), nn.Tanh(), nn.Linear(64, 1))
errors = [update(critic, batch) for batch in rollouts.batches(128, 80)]
print("value error", errors[-1])
