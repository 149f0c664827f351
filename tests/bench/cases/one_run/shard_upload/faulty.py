import asyncio
import random
import zlib
from dataclasses import dataclass

random.seed(5)


@dataclass
class Shard:
    number: int
    payload: bytes
    renewals: int = 0


class Uploader:
    def __init__(self):
        self.slots = asyncio.Semaphore(4)
        self.background = set()
        self.sent = 0

    async def renew_lease(self, shard):
        while True:
            await asyncio.sleep(30)
            shard.renewals += 1

    async def upload(self, number):
        async with self.slots:
            shard = Shard(number, random.randbytes(random.randint(60_000, 140_000)))
            lease = asyncio.create_task(self.renew_lease(shard))
            self.background.add(lease)
            lease.add_done_callback(self.background.discard)
            await self.send(shard)

    async def send(self, shard):
        body = zlib.compress(shard.payload, 6)
        await asyncio.sleep(0.002)
        self.sent += len(body)


async def main():
    uploader = Uploader()
    for part in range(30):
        await asyncio.gather(*(uploader.upload(part * 50 + i) for i in range(50)))
        print(f"partition {part}: {uploader.sent / 1e6:.1f} MB sent")


asyncio.run(main())
