import torch
from torch import nn

torch.manual_seed(0)
torch.set_num_threads(1)

backbone = nn.Sequential(nn.Linear(40, 96), nn.ReLU(), nn.Linear(96, 48), nn.ReLU())
optimizer = torch.optim.AdamW(backbone.parameters(), lr=3e-4)


def tenant_data(rows=512):
    features = torch.randn(rows, 40)
    return features, (features @ torch.randn(40, 3)).argmax(1)


def adapt(features, labels):
    head = nn.Linear(48, 3)
    optimizer.add_param_group({"params": head.parameters(), "lr": 1e-2})
    for _ in range(3):
        for index in torch.randperm(len(features)).split(64):
            optimizer.zero_grad(set_to_none=False)
            loss = nn.functional.cross_entropy(head(backbone(features[index])), labels[index])
            loss.backward()
            optimizer.step()
    for parameter in optimizer.param_groups.pop()["params"]:
        del optimizer.state[parameter]
    return head


accuracy = {}
for tenant in range(60):
    features, labels = tenant_data()
    head = adapt(features[:448], labels[:448])
    with torch.no_grad():
        accuracy[tenant] = (
            (head(backbone(features[448:])).argmax(1) == labels[448:]).float().mean().item()
        )
    torch.save(head.state_dict(), "latest_head.pt")
    print(f"tenant {tenant}: {accuracy[tenant]:.3f}")
