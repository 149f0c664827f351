import argparse
import json
import random
import zlib

import torch
from torch import nn

WORDS = ["good", "great", "fine", "dull", "awful", "slow", "plot", "cast", "music", "ending"]
WORDS += ["really", "very", "not", "quite", "film", "story"]
BUCKETS = 512


def download(n):
    rng = random.Random(33)
    for _ in range(n):
        words = rng.choices(WORDS, k=12)
        yield json.dumps({"text": " ".join(words).title(), "liked": "great" in words})


def tokenize(text):
    return [zlib.crc32(word.encode()) % BUCKETS for word in text.lower().split()]


def experiment(n):
    tokens, liked = [], []
    for line in download(n):
        review = json.loads(line)
        tokens.append(tokenize(review["text"]))
        liked.append(float(review["liked"]))
    tokens, liked = torch.tensor(tokens), torch.tensor(liked)

    model = nn.Sequential(nn.EmbeddingBag(BUCKETS, 16), nn.Linear(16, 1))
    for step in range(200):
        idx = torch.randint(n, (64,))
        loss = nn.functional.binary_cross_entropy_with_logits(
            model(tokens[idx]).squeeze(1), liked[idx]
        )
        model.zero_grad()
        loss.backward()
        with torch.no_grad():
            for p in model.parameters():
                p -= 0.5 * p.grad
    return loss.item()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=15000)
    torch.set_num_threads(1)
    torch.manual_seed(33)
    print(f"loss {experiment(parser.parse_args().size):.3f}")
