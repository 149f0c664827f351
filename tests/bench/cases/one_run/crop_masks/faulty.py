import torch
from scores import Overlap
from torch import nn

torch.manual_seed(9)
torch.set_num_threads(1)
model = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 3, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.3, momentum=0.9)


def tiles(count):
    images = torch.rand(count, 3, 48, 48)
    return images, images.argmax(1)


losses = []
for step in range(500):
    images, masks = tiles(6)
    loss = nn.functional.cross_entropy(model(images), masks)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
    if step % 50 == 0:
        print("train", step, round(losses[-1], 4))

model.eval()
overlap = Overlap(classes=3)
with torch.no_grad():
    for step in range(550):
        images, masks = tiles(4 + step % 5)
        overlap.update(model(images).argmax(1), masks)
        if step % 50 == 0:
            print("evaluate", step)
print("IoU", overlap.compute())
