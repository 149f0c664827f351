import argparse
import heapq
import random


def distances(roads, source):
    done, heap = {}, [(0.0, source)]
    while heap:
        far, node = heapq.heappop(heap)
        if node in done:
            continue
        done[node] = far
        for other, length in roads[node]:
            if other not in done:
                heapq.heappush(heap, (far + length, other))
    return done


parser = argparse.ArgumentParser()
parser.add_argument("--size", type=int, default=8000)
args = parser.parse_args()
random.seed(10)
roads = [
    [(random.randrange(args.size), random.random()) for _ in range(4)] for _ in range(args.size)
]
print(max(distances(roads, 0).values()))
