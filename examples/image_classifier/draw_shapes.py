#!/usr/bin/env python3
"""Draws the example's images into shapes/train and shapes/test, one folder for each class."""

import random
import struct
import zlib
from collections.abc import Callable
from pathlib import Path

Inside = Callable[[float, float], bool]

SHAPES: dict[str, Inside] = {
    "disc": lambda x, y: x * x + y * y < 1,
    "square": lambda x, y: max(abs(x), abs(y)) < 0.9,
    "triangle": lambda x, y: 2 * abs(x) - 1 < y < 1,
}


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def draw(inside: Inside, chance: random.Random) -> bytes:
    side = chance.randint(28, 40)
    radius = side * chance.uniform(0.25, 0.35)
    left, top = (chance.uniform(radius + 2, side - radius - 2) for _ in range(2))
    ink = bytes(chance.randrange(110) for _ in range(3))
    paper = bytes(chance.randrange(170, 256) for _ in range(3))
    rows = bytearray()
    for y in range(side):
        rows.append(0)  # no filter
        for x in range(side):
            rows += ink if inside((x - left) / radius, (y - top) / radius) else paper
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def main() -> None:
    chance = random.Random(0)
    for part, count in [("train", 60), ("test", 10)]:
        for name, inside in SHAPES.items():
            folder = Path(__file__).parent / "shapes" / part / name
            folder.mkdir(parents=True, exist_ok=True)
            for number in range(count):
                (folder / f"{number:02}.png").write_bytes(draw(inside, chance))


if __name__ == "__main__":
    main()
