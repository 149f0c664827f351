import argparse

import torch
import torch.nn.functional as F
from torch import nn


class NeighbourMean(nn.Module):
    def __init__(self, features, neighbours, n_classes):
        super().__init__()
        self.features = nn.Parameter(features)  # blame
        self.register_buffer("neighbours", neighbours)
        self.head = nn.Sequential(
            nn.Linear(2 * features.size(1), 64), nn.ReLU(), nn.Linear(64, n_classes)
        )

    def forward(self, nodes):
        own = self.features[nodes]
        around = self.features[self.neighbours[nodes]].mean(dim=1)
        return self.head(torch.cat([own, around], dim=1))


def make_graph(n_nodes):
    features = torch.randn(n_nodes, 128)
    neighbours = torch.randint(n_nodes, (n_nodes, 5))
    return features, neighbours, features[:, :7].argmax(dim=1)


def main(n_nodes):
    features, neighbours, labels = make_graph(n_nodes)
    model = NeighbourMean(features, neighbours, 7)
    optimizer = torch.optim.Adam(model.head.parameters(), lr=0.01)
    for _ in range(20):
        nodes = torch.randint(n_nodes, (64,))
        loss = F.cross_entropy(model(nodes), labels[nodes])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"loss={loss.item():.3f}")


if __name__ == "__main__":
    p = argparse.ArgumentParser()
    p.add_argument("--size", type=int, default=15000)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    main(p.parse_args().size)
