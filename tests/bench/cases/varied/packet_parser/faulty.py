import argparse
import struct

RECORD = struct.Struct("<Id52s")


def records(blob):
    rest = blob  # blame
    while len(rest):
        yield RECORD.unpack(rest[: RECORD.size])
        rest = rest[RECORD.size :]  # blame


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=6000)
    args = parser.parse_args()
    blob = b"".join(RECORD.pack(i, i * 0.1, b"probe") for i in range(args.size))
    print(sum(volts for _, volts, _ in records(blob)))


if __name__ == "__main__":
    main()
