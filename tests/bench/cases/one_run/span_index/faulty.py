import random

import numpy as np
from indexing import SpanIndex

random.seed(21)
WORDS = [f"w{n}" for n in range(3000)]
vectors = np.random.default_rng(21).normal(size=(3000, 64)).astype(np.float32)


def load_shard():
    return [random.choices(range(3000), k=random.randint(30, 90)) for _ in range(140)]


def salient(document):
    embedded = vectors[document]
    attention = (embedded @ embedded.T).mean(1)
    return [(WORDS[document[i]], int(i)) for i in np.argsort(attention)[-6:]]


index = SpanIndex()
for shard in range(290):
    index.add_shard(shard, [salient(document) for document in load_shard()])
    if shard % 13 == 0:
        print("shard", shard, "terms", len(index.postings))

with open("neighbours.txt", "w") as out:
    for number, word in enumerate(WORDS):
        nearest = np.argsort(vectors @ vectors[number])[-6:-1]
        shared = [len(index.documents(word) & index.documents(WORDS[n])) for n in nearest]
        out.write(f"{word} {shared}\n")
