import argparse

import torch
import torch.nn.functional as F
from torch import nn


class Trainer:
    def __init__(self, x, y):
        self.x, self.y, self.log = x, y, []
        self.net = nn.Sequential(nn.Linear(90, 64), nn.ReLU(), nn.Linear(64, 5))
        self.opt = torch.optim.Adam(self.net.parameters())

    @torch.no_grad()
    def accuracy(self):
        guess = self.net(self.x).argmax(1)  # blame
        return (guess == self.y).float().mean().item()

    def fit(self, steps):
        for _ in range(steps):
            i = torch.randint(len(self.x), (64,))
            self.opt.zero_grad()
            F.cross_entropy(self.net(self.x[i]), self.y[i]).backward()
            self.opt.step()
            self.log.append(self.accuracy())  # blame


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=8000)
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
beats = torch.rand(args.size, 90)
trainer = Trainer(beats, beats[:, :5].argmax(1))
trainer.fit(60)
print(trainer.log[-1])
