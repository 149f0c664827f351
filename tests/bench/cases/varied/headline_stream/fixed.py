import argparse
import random
from itertools import islice

from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import SGDClassifier


def feed(n):
    words = [f"word{i}" for i in range(300)]
    for _ in range(n):
        chosen = random.choices(words, k=8)
        yield " ".join(chosen), int("word7" in chosen)


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=4000)
args = parser.parse_args()
random.seed(18)
hasher, model = HashingVectorizer(n_features=2**12), SGDClassifier(random_state=0)
stream = feed(args.size)
while chunk := list(islice(stream, 500)):
    texts, labels = zip(*chunk)
    model.partial_fit(hasher.transform(texts), labels, classes=[0, 1])
print(model.coef_.max())
