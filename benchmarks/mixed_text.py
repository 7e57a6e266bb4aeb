"""Seeded strings that mix scripts, digits, marks, emoji and every kind of space."""

import random

WORDS = [
    *[
        "the",
        "The",
        "THE",
        "don't",
        "I'LL",
        "we've",
        "it's",
        "naïve",
        "café",
        "Straße",
        "İstanbul",
        "ǅ",
        "ﬁ",
        "Ωμέγα",
        "ΟΔΟΣ",
        "привет",
    ],
    *[
        "שלום",
        "مرحبا",
        "नमस्ते",
        "ক্ষ",
        "สวัสดี",
        "你好",
        "世界。",
        "こんにちは",
        "ｶﾀｶﾅ",
        "한국어",
        "ẫ",
        "0",
        "12",
        "345",
        "67890",
        "３",
        "٤٢",
        "½",
        "Ⅷ",
        "²",
        "3.14",
    ],
    *[
        "!",
        "?!",
        "...",
        "—",
        "“q”",
        "(a)",
        "[b]",
        "{c}",
        "<d>",
        "a_b",
        "a-b",
        "a/b",
        "$5",
        "€6",
        "#x",
        "@y",
        "\\",
        "`",
        "^",
        "~",
        "▁",
        "😀",
        "👩\u200d👩\u200d👧",
        "🇩🇪",
        "❤️",
    ],
    "e\u0301",
    "\u1112\u1161\u11ab",
    "a\u0323\u0307\u0301",
    "\u200b",
    "\ufeff",
    "\ufffd",
    "\x00",
    "\x1b",
    "\x7f",
    "\xad",
]
SPACES = [
    *["", " "] * 6,
    "  ",
    "    ",
    "\n",
    "\n\n",
    "\r\n",
    "\t",
    " \n ",
    *"\x0b\x1c\x85\xa0\u180e\u2009\u2028\u3000",
]
# Blocks whose characters have had their properties for many versions of Unicode.
BLOCKS = [
    (0x20, 0x7E),
    (0xA0, 0x24F),
    (0x391, 0x3A1),
    (0x410, 0x44F),
    (0x621, 0x63A),
    (0x4E00, 0x9FA5),
    (0xAC00, 0xD7A3),
    (0x1F600, 0x1F64F),
]


def mixed_strings(count: int, seed: int = 0, extra: tuple[str, ...] = ()) -> list[str]:
    """None is empty. `extra` are further words, such as a tokenizer's added tokens."""
    generator = random.Random(seed)

    def word() -> str:
        if generator.random() < 0.75:
            return generator.choice([*WORDS, *extra])
        block = generator.choice(BLOCKS)
        return "".join(chr(generator.randint(*block)) for _ in range(generator.randint(1, 5)))

    def string() -> str:
        words = (word() + generator.choice(SPACES) for _ in range(generator.randint(1, 12)))
        return generator.choice(SPACES) + "".join(words)

    return [string() for _ in range(count)]
