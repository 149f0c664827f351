import argparse

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Stamps(Dataset):
    def __init__(self, n):
        self.pixels = torch.randint(256, (n, 24, 24), dtype=torch.uint8)
        self.spiral = torch.randint(2, (n,))

    def __len__(self):
        return len(self.spiral)

    def __getitem__(self, i):
        image = self.pixels[i].float() / 255
        return image.flatten(), self.spiral[i]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=1500)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    order = torch.randint(args.size, (400,)).tolist()
    loader = DataLoader(Stamps(args.size), batch_size=16, sampler=order, num_workers=1)
    net = nn.Linear(576, 2)
    opt = torch.optim.SGD(net.parameters(), 0.01)
    for x, y in loader:
        opt.zero_grad()
        loss = F.cross_entropy(net(x), y)
        loss.backward()
        opt.step()
    print(loss.item())


if __name__ == "__main__":
    main()
