import torch
from torch import nn

torch.manual_seed(22)
torch.set_num_threads(1)
encoder = nn.GRU(4, 32, batch_first=True)
head = nn.Linear(32, 1)
offset = torch.zeros(4, requires_grad=True)


def readings(count, length):
    x = torch.randn(count, length, 4)
    return x, x[..., :2].sum(-1, keepdim=True).tanh()


optimizer = torch.optim.SGD([*encoder.parameters(), *head.parameters()], lr=0.1)
for step in range(400):
    x, y = readings(32, 20)
    loss = nn.functional.mse_loss(head(encoder(x)[0]), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 100 == 0:
        print("pretrain", step, round(loss.item(), 4))

encoder.requires_grad_(False)
head.requires_grad_(False)
optimizer = torch.optim.SGD([offset], lr=0.05)
state = None
for step in range(105):
    x, y = readings(8, 8)
    output, state = encoder(x + 0.5 + offset, state)
    loss = nn.functional.mse_loss(head(output), y)
    optimizer.zero_grad()
    loss.backward(retain_graph=True)
    optimizer.step()
    if step % 5 == 0:
        print("adapt", step, round(loss.item(), 4))
print(offset.detach())
