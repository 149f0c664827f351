from torch import nn


class ResidueEncoder(nn.Module):
    def __init__(self, width, hidden):
        super().__init__()
        self.inner = nn.Linear(width, hidden)
        self.outer = nn.Linear(hidden, hidden)

    def forward(self, x):
        return self.outer(self.inner(x).relu())
