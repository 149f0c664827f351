import argparse

import torch
import torch.nn.functional as F
from torch import nn


def prepare(store):
    for name, tensor in store.items():
        store[name] = tensor.contiguous()
        if tensor.is_floating_point():
            store[name].requires_grad_()  # blame
    return store


class Fusion(nn.Module):
    def __init__(self):
        super().__init__()
        self.audio, self.video = nn.Linear(64, 4), nn.Linear(96, 4)

    def forward(self, batch):
        return self.audio(batch["audio"]) + self.video(batch["video"])


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=8000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    n = args.size
    store = prepare(
        {"audio": torch.rand(n, 64), "video": torch.rand(n, 96), "mood": torch.randint(4, (n,))}
    )
    model = Fusion()
    opt = torch.optim.Adam(model.parameters())
    for _ in range(60):
        rows = torch.randint(n, (48,))
        batch = {k: v[rows] for k, v in store.items()}
        loss = F.cross_entropy(model(batch), batch["mood"])
        model.zero_grad()
        loss.backward()
        opt.step()
    print(loss.item())


if __name__ == "__main__":
    main()
