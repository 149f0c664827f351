"""Builds programs that leak, and sound ones, from parts. So the holder and the rate are known."""

import random
import textwrap
from dataclasses import dataclass

STEPS = 400
# Each: what sets it up, the expression that leads to it, and the name that a report must have.
HOLDERS = {
    "global": ("store = {}", "store", "store"),
    "attribute": (
        "app = SimpleNamespace(parts=[SimpleNamespace(history={})])",
        "app.parts[0].history",
        "history",
    ),
    "class": ("class Registry:\n    known = {}", "Registry.known", "Registry.known"),
    "closure": ("find = (lambda memo: lambda: memo)({})", "find()", "memo"),
    "default": ("def lookup(seen={}):\n    return seen", "lookup()", "lookup.__defaults__"),
    "library": ("import json\njson.decoder.memo = {}", "json.decoder.memo", "json.decoder.memo"),
    "local": ("", "local", "local"),
}
RHYTHMS = {"steady": "1", "seventh": "7 * (step % 7 == 0)", "bursts": "4 * (step % 40 < 10)"}
PLACES = {
    "main": "loop()",
    "thread": "(worker := threading.Thread(target=loop)).start(); worker.join()",
    "process": "(worker := multiprocessing.Process(target=loop)).start(); worker.join()",
    "asyncio": "asyncio.run(asyncio.to_thread(loop))",
}
# The key under which a value is stored. All but the first keep the holder bounded.
KEYS = {"leaks": "count", "capped": "count % 60", "replaced": "0"}
SOURCE = """import asyncio, multiprocessing, threading, time
from types import SimpleNamespace
{set_up}
def loop():
    local, count = {{}}, 0
    for step in range({steps}):
        time.sleep(0.003)
        scratch = bytes(step * 7919 % 500_000)
        for _ in range(({rhythm}) * (step >= {start})):
            count += 1
            {holder}[{key}] = b"x" * {size}  # blame
if __name__ == "__main__":
    {place}
"""


@dataclass
class Program:
    holder: str
    size: int
    rhythm: str
    place: str
    start: int
    key: str

    @classmethod
    def draw(cls, seed):
        """Every third is sound."""
        pick = random.Random(seed).choice
        key = pick(["capped", "replaced"]) if seed % 3 == 2 else "leaks"
        parts = pick([*HOLDERS]), pick([200_000, 500_000]), pick([*RHYTHMS]), pick([*PLACES])
        return cls(*parts, pick([0, STEPS * 2 // 5]), key)

    @property
    def name(self):
        return HOLDERS[self.holder][2]

    @property
    def source(self):
        set_up, holder, _ = HOLDERS[self.holder]
        parts = {"rhythm": RHYTHMS[self.rhythm], "place": PLACES[self.place], "key": KEYS[self.key]}
        sizes = {"size": self.size, "start": self.start, "steps": STEPS}
        return textwrap.dedent(SOURCE.format(set_up=set_up, holder=holder, **parts, **sizes))

    @property
    def line(self):
        return next(n for n, text in enumerate(self.source.splitlines(), 1) if "# blame" in text)
