import csv
import random
import re
import unicodedata

random.seed(13)
COLOURS = ["Red", "Navy", "Écru", "Olive", "Black", "Rosé", "Grey", "Teal", "Sand", "Plum"]
FABRICS = ["Linen", "Wool", "Denim", "Crêpe", "Silk", "Cotton", "Tweed", "Jersey"]
ITEMS = ["Shirt", "Dress", "Scarf", "Coat", "Skirt", "Cap", "Vest", "Gown", "Top", "Robe"]
taken = set()
last_suffix = {}


def slugify(title):
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")


def claim(base):
    slug, suffix = base, last_suffix.get(base, 1)
    while slug in taken:
        suffix += 1
        slug = f"{base}-{suffix}"
    last_suffix[base] = suffix
    taken.add(slug)
    return slug


with open("catalogue.csv", "w", newline="", encoding="utf-8") as handle:
    writer = csv.writer(handle)
    for sku in range(130_000):
        title = " ".join(random.choice(words) for words in (COLOURS, FABRICS, ITEMS))
        offers = sorted(random.lognormvariate(3.5, 0.4) for _ in range(25))
        writer.writerow([sku, title, claim(slugify(title)), round(offers[12], 2)])
        if sku % 6500 == 0:
            print(sku, title)
