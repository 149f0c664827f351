import argparse
from dataclasses import dataclass

import torch
from torch import nn


@dataclass
class Config:
    size: int
    steps: int = 30
    batch_size: int = 32
    device: str = "cpu"


class Trainer:
    def __init__(self, config, images):
        self.config = config
        self.images = images
        self.model = nn.Sequential(nn.Linear(256, 32), nn.ReLU(), nn.Linear(32, 256), nn.Sigmoid())
        self.optimizer = torch.optim.RMSprop(self.model.parameters(), lr=1e-3)

    def next_batch(self):
        chosen = torch.randint(len(self.images), (self.config.batch_size,))
        pixels = self.images.to(self.config.device, torch.float32) / 255.0  # blame
        return pixels[chosen].flatten(1)

    def train(self):
        for step in range(1, self.config.steps + 1):
            x = self.next_batch()
            loss = nn.functional.binary_cross_entropy(self.model(x), x)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            if step % 10 == 0:
                print(f"[{step}] reconstruction {loss.item():.4f}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=6000)
    config = Config(**vars(parser.parse_args()))
    torch.set_num_threads(1)
    torch.manual_seed(4)
    images = torch.randint(0, 256, (config.size, 16, 16), dtype=torch.uint8)
    Trainer(config, images).train()


if __name__ == "__main__":
    main()
