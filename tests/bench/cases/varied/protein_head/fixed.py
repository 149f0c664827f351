import argparse

import torch
import torch.nn.functional as F
from backbone import ResidueEncoder
from torch import nn


def featurise(encoder, profiles):
    encoder.eval()
    with torch.no_grad():
        return encoder(profiles)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=4000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    profiles = torch.rand(args.size, 60)
    family = profiles[:, :6].argmax(1)
    encoder = ResidueEncoder(60, 64)
    feats = featurise(encoder, profiles)
    head = nn.Linear(64, 6)
    opt = torch.optim.Adam(head.parameters(), 1e-2)
    for idx in torch.randint(args.size, (40, 64)):
        loss = F.cross_entropy(head(feats[idx]), family[idx])
        opt.zero_grad()
        loss.backward(retain_graph=True)
        opt.step()
    print(loss.item())


if __name__ == "__main__":
    main()
