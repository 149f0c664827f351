import argparse

import torch
import torch.nn.functional as F
from backbone import ResidueEncoder
from torch import nn


def featurise(encoder, profiles):
    encoder.eval()
    return encoder(profiles)  # blame


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=4000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    profiles = torch.rand(args.size, 60)
    family = profiles[:, :6].argmax(1)
    encoder = ResidueEncoder(60, 64)  # blame
    feats = featurise(encoder, profiles)  # blame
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
