import asyncio
import random
from collections import defaultdict

import numpy as np

random.seed(4)


class Hub:
    def __init__(self):
        self.listeners = defaultdict(list)

    def subscribe(self, topic, callback):
        self.listeners[topic].append(callback)

    def unsubscribe(self, topic, callback):
        self.listeners[topic].remove(callback)

    def publish(self, topic, value):
        for callback in self.listeners[topic]:
            callback(value)


class Session:
    def __init__(self, seed):
        self.grid = np.random.default_rng(seed).normal(0, 0.01, (random.randint(40, 160), 100))
        self.rate = 0.02

    def on_rate(self, value):
        self.rate = value

    def quote(self):
        return float(np.maximum(np.exp(self.grid.cumsum(1) + self.rate) - 1, 0).mean())


async def serve(hub, client):
    session = Session(client)
    hub.subscribe("rates", session.on_rate)
    quotes = []
    for _ in range(random.randint(4, 16)):
        await asyncio.sleep(0.002)
        quotes.append(session.quote())
    hub.unsubscribe("rates", session.on_rate)
    return sum(quotes) / len(quotes)


async def main():
    hub = Hub()
    for wave in range(60):
        clients = range(wave * 100, wave * 100 + random.choice([4, 10, 30, 90]))
        results = await asyncio.gather(*(serve(hub, client) for client in clients))
        hub.publish("rates", random.uniform(0.01, 0.04))
        print(wave, len(results), round(max(results), 4))
        await asyncio.sleep(0.02)


asyncio.run(main())
