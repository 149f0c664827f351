import io
import struct
import tempfile
import zlib

import numpy as np


class RecordWriter:
    def __init__(self, stream):
        self.stream = stream
        self.scratch = io.BytesIO()
        self.offsets = []

    def encode(self, tile):
        start = self.scratch.tell()
        np.save(self.scratch, tile)
        self.scratch.seek(start)
        return self.scratch.read()

    def write(self, tile):
        body = zlib.compress(self.encode(tile), 1)
        self.offsets.append(self.stream.tell())
        self.stream.write(struct.pack("<I", len(body)) + body)


def tiles(scene, size=128):
    for top in range(0, scene.shape[0], size):
        for left in range(0, scene.shape[1], size):
            yield scene[top : top + size, left : left + size]


rng = np.random.default_rng(0)
with tempfile.TemporaryFile() as stream:
    writer = RecordWriter(stream)
    for number in range(56):
        scene = rng.normal(size=(1024, 1024)).cumsum(0).cumsum(1)
        classes = np.digitize(scene, np.quantile(scene, [0.2, 0.4, 0.6, 0.8])).astype(np.int32)
        for tile in tiles(classes):
            writer.write(tile)
        print(f"scene {number}: {len(writer.offsets)} tiles, {stream.tell()} bytes")
