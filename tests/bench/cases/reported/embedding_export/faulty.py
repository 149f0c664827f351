import argparse

import torch
from torch import nn


@torch.no_grad()
def embed(model, documents, batch_size=48):
    vectors = torch.empty(0, 64)
    for batch in documents.split(batch_size):
        out = nn.functional.normalize(model(batch), dim=1)
        vectors = torch.cat((vectors, out))  # blame
    return vectors


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=6000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(14)

    documents = torch.rand(args.size, 50)
    model = nn.Sequential(nn.Linear(50, 64), nn.GELU(), nn.Linear(64, 64)).eval()
    vectors = embed(model, documents)
    print(tuple(vectors.shape), float(vectors[0] @ vectors[1]))


if __name__ == "__main__":
    main()
