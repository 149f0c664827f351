import argparse
import hashlib
import random
import zlib
from concurrent.futures import ThreadPoolExecutor, as_completed


def pack(records):
    blob = zlib.compress(b"".join(records))
    return len(blob), hashlib.sha256(blob).hexdigest()


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=2000)
args = parser.parse_args()
random.seed(13)
records = [random.randbytes(200).hex().encode() for _ in range(args.size)]
with ThreadPoolExecutor(2) as pool:
    jobs = [pool.submit(pack, records[k::8]) for k in range(8)]
    print(sum(job.result()[0] for job in as_completed(jobs)))
