"""Small generated stand-ins for what devices record, and for a text encoder."""

import json
import wave
from pathlib import Path

import numpy as np
from small_language import SPECIAL, VOCABULARY, byte_tokenizer
from support import write_safetensors

GESTURES = ["circle", "shake", "tap"]
TONES = {"down": 400, "stop": 900, "up": 2000}
INTENTS = {"alarm": "wake me", "music": "play a song", "weather": "will it rain"}


def write_table(path, rows, delimiter=",", end="\n"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(delimiter.join(map(str, row)) + end for row in rows))
    return path


def gestures(count=24, seed=0):
    """Recordings of 6 to 39 rows and three columns: a list of (rows, class number)."""
    random = np.random.default_rng(seed)
    return [
        (random.normal(np.eye(3)[k % 3], 0.4, (random.integers(6, 40), 3)).round(3), k % 3)
        for k in range(count)
    ]


def write_gestures(folder, recordings):
    for k, (rows, number) in enumerate(recordings):
        write_table(Path(folder, GESTURES[number], f"{k:03}.csv"), [["ax", "ay", "az"], *rows])
    return folder


def tone(hertz, rate, seconds):
    """It swells and fades, so that it has no click for a resampler to round."""
    time = np.arange(round(rate * seconds)) / rate
    return 0.5 * np.sin(2 * np.pi * hertz * time) * np.sin(np.pi * time / seconds) ** 2


def write_wav(path, sound, rate, depth=2):
    """`sound` is frames, or frames by channels."""
    sound = sound.reshape(len(sound), -1)
    levels = np.round(sound * 2 ** (8 * depth - 1)).astype("<i4") + (128 if depth == 1 else 0)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((sound.shape[1], depth, rate, 0, "NONE", ""))
        file.writeframes(levels.reshape(-1, 1).view("u1")[:, :depth].tobytes())
    return path


def write_commands(folder, each=8):
    random = np.random.default_rng(0)
    for name, hertz in TONES.items():
        for k in range(each):
            rate = [8000, 16000, 44100][k % 3]
            sound = tone(hertz * random.uniform(0.9, 1.1), rate, random.uniform(0.5, 1.2))
            write_wav(Path(folder, name, f"{k}.wav"), sound, rate)
    return folder


def intents(each=12):
    return [
        (f"{words}{' please' * (k % 4)}, {k}", name)
        for k in range(each)
        for name, words in INTENTS.items()
    ]


def write_intents(path, rows):
    return write_table(path, [["text", "intent"], *([f'"{text}"', name] for text, name in rows)])


def write_encoder(folder, positions=64):
    """A BERT of one layer with random weights, whose tokens are bytes."""
    width, random = 32, np.random.default_rng(0)
    rows = {"word": VOCABULARY, "position": positions, "token_type": 2}
    tensors = {
        f"embeddings.{name}_embeddings.weight": random.normal(size=(count, width))
        for name, count in rows.items()
    }
    layer = "encoder.layer.0."
    for name in ["embeddings.", layer + "attention.output.", layer + "output."]:
        tensors |= {
            name + "LayerNorm.weight": np.ones(width),
            name + "LayerNorm.bias": np.zeros(width),
        }
    linear = [f"attention.self.{part}" for part in ["query", "key", "value"]]
    for name in [*linear, "attention.output.dense", "intermediate.dense", "output.dense"]:
        tensors[f"{layer}{name}.weight"] = random.normal(0, 0.1, (width, width))
        tensors[f"{layer}{name}.bias"] = np.zeros(width)
    config = {
        "model_type": "bert",
        "hidden_size": width,
        "intermediate_size": width,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "vocab_size": VOCABULARY,
        "max_position_embeddings": positions,
        "pad_token_id": max(SPECIAL.values()),
    }
    Path(folder).mkdir()
    Path(folder, "config.json").write_text(json.dumps(config))
    Path(folder, "tokenizer.json").write_text(json.dumps(byte_tokenizer()))
    write_safetensors(
        Path(folder, "model.safetensors"), {k: v.astype("f4") for k, v in tensors.items()}
    )
    return folder


def write_guide_files(folder):
    """What the guides to sensors, speech, text and tables start from."""
    write_gestures(folder / "gestures", gestures())
    write_table(folder / "new.csv", [["ax", "ay", "az"], *gestures(1, seed=1)[0][0]])
    write_commands(folder / "commands", each=3)
    write_wav(folder / "new.wav", tone(900, 16000, 0.7), 16000)
    write_encoder(folder / "all-MiniLM-L6-v2")
    write_intents(folder / "intents.csv", intents())
    write_intents(folder / "timer.csv", [(f"count down {k} s", "timer") for k in range(12)])
    random = np.random.default_rng(0)
    readings = random.normal(size=(60, 4)).round(2)
    write_table(folder / "healthy.csv", [["x", "y", "z", "amps"], *readings])
    rooms = [
        [
            f"08:{k:02}",
            ["hall", "kitchen"][k % 2],
            light,
            noise if k % 9 else "",
            "no" if k % 6 else "yes",
        ]
        for k, (light, noise) in enumerate(readings[:, :2])
    ]
    write_table(folder / "rooms.csv", [["time", "room", "light", "noise", "occupied"], *rooms])
