import torch
from torch import nn

torch.manual_seed(1)
torch.set_num_threads(1)


class Drift:
    def __init__(self, width, decay=0.99):
        self.decay = decay
        self.covariance = torch.eye(width)

    def update(self, codes):
        centred = codes - codes.mean(0)
        batch = centred.T @ centred / len(codes)
        self.covariance = self.decay * self.covariance + (1 - self.decay) * batch

    def effective_rank(self):
        with torch.no_grad():
            share = torch.linalg.eigvalsh(self.covariance).clamp_min(1e-9)
            share /= share.sum()
            return (-(share * share.log()).sum()).exp().item()


data = torch.randn(10000, 24) @ torch.randn(24, 200) / 5
encoder = nn.Sequential(nn.Linear(200, 192), nn.Tanh(), nn.Linear(192, 96))
decoder = nn.Linear(96, 200)
optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=1e-3)
schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 0.1, total_iters=100)
drift = Drift(96)

for step in range(1, 1001):
    rows = data[torch.randint(len(data), (256,))]
    codes = encoder(rows + 0.1 * torch.randn_like(rows))
    loss = nn.functional.mse_loss(decoder(codes), rows)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step()
    drift.update(codes)
    if step % 50 == 0:
        print(f"{step} loss {loss.item():.4f} rank {drift.effective_rank():.1f}")
