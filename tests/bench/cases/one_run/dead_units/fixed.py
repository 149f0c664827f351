from collections import defaultdict, deque

import torch
from torch import nn

torch.manual_seed(0)
torch.set_num_threads(1)


class UnitMonitor:
    def __init__(self, model, span=20):
        self.span = span
        self.outputs = defaultdict(lambda: deque(maxlen=span))
        for name, module in model.named_modules():
            if isinstance(module, nn.ReLU):
                module.register_forward_hook(self.watch(name))

    def watch(self, name):
        def hook(module, inputs, output):
            self.outputs[name].append(output.detach())

        return hook

    def dead_fraction(self):
        report = {}
        for name, outputs in self.outputs.items():
            recent = torch.cat(list(outputs)[-self.span :])
            report[name] = round((recent.amax(0) == 0).float().mean().item(), 3)
        return report


features = torch.randn(8192, 128)
labels = (features @ torch.randn(128, 10)).argmax(1)
model = nn.Sequential(
    nn.Linear(128, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 10)
)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
monitor = UnitMonitor(model)
losses = []

for epoch in range(12):
    for index in torch.randperm(len(features)).split(96):
        loss = nn.functional.cross_entropy(model(features[index]), labels[index])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    print(epoch, round(sum(losses[-50:]) / 50, 4), monitor.dead_fraction())
