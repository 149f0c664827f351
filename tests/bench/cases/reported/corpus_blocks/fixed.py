import argparse
import random

BLOCK = 128
END = 0


def documents(n):
    rng = random.Random(49)
    words = [f"w{i}" for i in range(200)]
    return [" ".join(rng.choices(words, k=rng.randint(20, 50))) for _ in range(n)]


def encode(docs):
    vocab = {}
    return [[vocab.setdefault(w, len(vocab) + 1) for w in doc.split()] + [END] for doc in docs]


def to_blocks(encoded):
    stream = [token for doc in encoded for token in doc]
    usable = len(stream) - len(stream) % BLOCK
    return [stream[i : i + BLOCK] for i in range(0, usable, BLOCK)]


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=800, help="number of documents")
docs = documents(parser.parse_args().size)
blocks = to_blocks(encode(docs))
print(f"{len(docs)} documents -> {len(blocks)} blocks of {BLOCK} tokens")
