import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
torch.set_num_threads(1)
features = torch.randn(5000, 48)
labels = (features[:, :6].sum(1) + torch.randn(5000) > 0).long()
train = DataLoader(TensorDataset(features[:3500], labels[:3500]), batch_size=64, shuffle=True)
valid = DataLoader(TensorDataset(features[3500:], labels[3500:]), batch_size=250)
model = nn.Sequential(
    nn.Linear(48, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 2)
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
criterion = nn.CrossEntropyLoss()


def train_epoch():
    model.train()
    total = 0.0
    for x, y in train:
        optimizer.zero_grad()
        loss = criterion(model(x), y)
        loss.backward()
        optimizer.step()
        total += loss.item()
    return total / len(train)


@torch.no_grad()
def validate():
    model.eval()
    total = 0.0
    for x, y in valid:
        total += criterion(model(x), y).item()
    return total / len(valid)


history = {"train": [], "val": []}
for epoch in range(40):
    history["train"].append(train_epoch())
    history["val"].append(validate())
    print(f"epoch {epoch} train {history['train'][-1]:.4f} val {history['val'][-1]:.4f}")
    if epoch % 10 == 9:
        torch.save(model.state_dict(), "churn.pt")
