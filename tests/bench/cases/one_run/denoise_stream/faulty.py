import itertools

import torch
from torch import nn

torch.manual_seed(3)
torch.set_num_threads(1)


def waveforms(batch=48, length=512):
    time = torch.linspace(0, 1, length)
    while True:
        yield torch.sin(time * torch.rand(batch, 1) * 60 + torch.rand(batch, 1) * 6)


def corrupt(batches):
    for clean in batches:
        yield clean + 0.4 * torch.randn_like(clean), clean


stream, preview = itertools.tee(corrupt(waveforms()))
sample = torch.cat([noisy for noisy, _ in itertools.islice(preview, 8)])
mean, std = sample.mean(), sample.std()

model = nn.Sequential(nn.Linear(512, 96), nn.SiLU(), nn.Linear(96, 512))
optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)

for step, (noisy, clean) in enumerate(itertools.islice(stream, 1400), 1):
    loss = nn.functional.mse_loss(model((noisy - mean) / std), clean)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 100 == 0:
        with torch.no_grad():
            pairs = list(itertools.islice(corrupt(waveforms(256)), 10))
            error = (
                sum(nn.functional.mse_loss(model((x - mean) / std), y).item() for x, y in pairs)
                / 10
            )
        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, "last.pt")
        print(f"step {step} train {loss.item():.4f} validation {error:.4f}")
