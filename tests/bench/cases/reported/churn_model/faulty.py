import argparse
from itertools import islice

import numpy as np
import pandas as pd
import torch
from torch.utils.data import DataLoader, Dataset


def customers(n):
    rng = np.random.default_rng(21)
    frame = pd.DataFrame(rng.normal(size=(n, 20)), columns=[f"usage_{i}" for i in range(20)])
    frame["tickets"] = rng.poisson(1.5, n)
    frame["churned"] = (frame["usage_0"] + 0.3 * frame["tickets"] > 1).astype("int8")
    return frame


class ChurnData(Dataset):
    def __init__(self, frame):
        self.frame = frame

    def __len__(self):
        return len(self.frame)

    def __getitem__(self, index):
        row = self.frame.values[index]  # blame
        row = torch.tensor(row, dtype=torch.float32)
        return row[:-1], row[-1:]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=30000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(21)

    loader = DataLoader(ChurnData(customers(args.size)), batch_size=32, shuffle=True)
    model = torch.nn.Linear(21, 1)
    criterion = torch.nn.BCEWithLogitsLoss()
    for x, y in islice(loader, 15):
        loss = criterion(model(x), y)
        model.zero_grad()
        loss.backward()
        with torch.no_grad():
            for p in model.parameters():
                p.sub_(0.2 * p.grad)
    print(f"log loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
