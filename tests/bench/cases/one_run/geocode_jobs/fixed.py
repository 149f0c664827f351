import asyncio
import hashlib
import random
from collections import Counter

random.seed(15)
LIMIT = 32
regions = Counter()


async def geocode(address):
    await asyncio.sleep(random.uniform(0, 0.002))
    digest = hashlib.pbkdf2_hmac("sha256", address.encode(), b"geo", 800)
    regions[digest[0] % 12] += 1


async def addresses(pages):
    for page in range(pages):
        await asyncio.sleep(0.02)
        for row in range(500):
            yield f"{row} Market Street, district {page}"
        print("page", page, "resolved", sum(regions.values()))


async def main():
    tasks = set()
    async for address in addresses(24):
        while len(tasks) >= LIMIT:
            await asyncio.sleep(0.001)
        task = asyncio.create_task(geocode(address))
        tasks.add(task)
        task.add_done_callback(tasks.discard)
    await asyncio.gather(*tasks)
    print(regions.most_common(3))


asyncio.run(main())
