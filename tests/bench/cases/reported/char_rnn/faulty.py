import argparse

import torch
import torch.nn.functional as F
from torch import nn

ALPHABET, STREAMS, CHUNK = 30, 8, 10


class CharModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(ALPHABET, 16)
        self.rnn = nn.GRU(16, 32)
        self.out = nn.Linear(32, ALPHABET)

    def forward(self, chars, state):
        y, state = self.rnn(self.embed(chars), state)
        return self.out(y), state


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=1000, help="characters of text")
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(15)

text = torch.randint(1, 4, (args.size,)).cumsum(0) % ALPHABET
text = text[: len(text) // STREAMS * STREAMS].view(STREAMS, -1).t()

model = CharModel()
hidden = torch.zeros(1, STREAMS, 32)
for start in range(0, len(text) - CHUNK, CHUNK):
    source, target = text[start : start + CHUNK], text[start + 1 : start + CHUNK + 1]
    logits, hidden = model(source, hidden)  # blame
    loss = F.cross_entropy(logits.flatten(0, 1), target.flatten())
    model.zero_grad()
    loss.backward(retain_graph=True)  # blame
    for p in model.parameters():
        p.data -= 0.3 * p.grad

print("nats per character: %.3f" % loss.item())
