import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(0)
torch.set_num_threads(1)


class Patches(Dataset):
    def __init__(self, transform):
        self.images = torch.rand(768, 24, 24)
        self.labels = (self.images[:, :12].mean((1, 2)) > 0.5).long()
        self.transform = transform

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        return self.transform(self.images[index]), self.labels[index]


def normalise(image):
    return (image - 0.5) / 0.29


def with_noise(transform, strength):
    def apply(image):
        return transform(image) + strength * torch.randn_like(image)

    return apply


dataset = Patches(normalise)
loader = DataLoader(dataset, batch_size=32, shuffle=True)
model = nn.Sequential(nn.Flatten(), nn.Linear(576, 128), nn.ReLU(), nn.Linear(128, 2))
optimizer = torch.optim.Adam(model.parameters())

for epoch in range(27):
    dataset.transform = with_noise(normalise, 0.005 * epoch)
    total = 0.0
    for images, labels in loader:
        loss = nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.item()
    print(f"epoch {epoch} loss {total / len(loader):.4f}")
