import torch
from torch import nn

torch.manual_seed(5)
torch.set_num_threads(1)


class Explainer:
    def __init__(self, model):
        self.model = model

    def heatmap(self, images):
        captured = {}

        def capture(module, inputs, output):
            captured.setdefault("maps", output.detach())

        self.model[0].register_forward_hook(capture)
        with torch.no_grad():
            self.model(images)
        return captured["maps"].relu().mean((0, 1))


def batch(size):
    labels = torch.randint(2, (size,))
    images = torch.randn(size, 1, 32, 32)
    images[:, :, 8:16, 8:16] += labels.view(-1, 1, 1, 1)
    return images, labels


model = nn.Sequential(
    nn.Conv2d(1, 12, 3, padding=1), nn.ReLU(), nn.AvgPool2d(4), nn.Flatten(), nn.Linear(768, 2)
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
explainer = Explainer(model)
focus = []

for step in range(1, 841):
    images, labels = batch(32)
    loss = nn.functional.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step > 320 and step % 5 == 0:
        heat = explainer.heatmap(images)
        focus.append((heat[8:16, 8:16].sum() / heat.sum()).item())
    if step % 60 == 0:
        print(f"step {step} loss {loss.item():.4f} focus {focus[-1:]}")
