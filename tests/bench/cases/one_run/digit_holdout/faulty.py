import torch
from torch import nn

torch.manual_seed(11)
torch.set_num_threads(1)
images = torch.randn(4000, 196)
labels = (images @ torch.randn(196, 10)).argmax(1)


class Splits:
    def __init__(self):
        self.train = []
        self.valid = []

    def prepare(self):
        self.train = list(torch.randperm(2800).split(100))
        self.valid += torch.arange(2800, 4000).split(100)


model = nn.Sequential(
    nn.Linear(196, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
splits = Splits()
curve = []
for epoch in range(38):
    splits.prepare()
    model.train()
    for rows in splits.train:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images[rows]), labels[rows]).backward()
        optimizer.step()
    model.eval()
    right = seen = 0
    with torch.no_grad():
        for rows in splits.valid:
            right += (model(images[rows]).argmax(1) == labels[rows]).sum().item()
            seen += len(rows)
    curve.append(right / seen)
    print(epoch, round(curve[-1], 4))
