"""Each scenario writes its files into the current folder, and returns its steps."""

import json
import shutil
import unicodedata
from pathlib import Path

import numpy as np
from jobs import Data, expect, spaced
from PIL import Image
from recorded import (
    GESTURES,
    TONES,
    intents,
    tone,
    write_encoder,
    write_intents,
    write_table,
    write_wav,
)
from support import ROOT, Tool, write_ini

ADAM = "type=adam learning_rate=0.02"
FIXTURES = ROOT / "test/data"
# Composed, outside the Basic Multilingual Plane, and plain.
NAMES = ["café", "🐝", "ant"]


def softmax(units):
    return f"type=fully_connected unit={units} activation=softmax"


def exact(numbers):
    """Multiples of 1/64 are the same number in a table, a float and a double."""
    return np.round(np.asarray(numbers) * 64) / 64


def table(path, count, seed, form="NFC"):
    kinds = np.arange(count) % 3
    x = exact(np.random.default_rng(seed).normal(3 * np.eye(4)[kinds], 0.5))
    names = [unicodedata.normalize(form, NAMES[kind]) for kind in kinds]
    write_table(
        path, [[*"abcd", "kind"], *([*row, name] for row, name in zip(x, names, strict=True))]
    )
    return Data(path, count, [["floats", spaced(x)]], [["texts", *names]])


def named_rows():
    write_ini(
        model="loss=cross epochs=5 batch_size=8",
        optimizer=ADAM,
        train_set="standardize=true",
        hidden="type=fully_connected input_shape=4 unit=8 activation=relu",
        out=softmax(3),
    )
    train, valid = table("train.csv", 60, 0), table("valid.csv", 12, 1, "NFD")

    def steps(job):
        job.open("model.ini")
        job.plan()
        job.train(train, "w.safetensors", valid)
        job.open("model.ini", "w.safetensors")
        expect(job.score(valid), lambda score: score["accuracy"] == 1)
        expect(job.answer(valid), lambda classes: classes == NAMES * 4)
        job.export("model.onnx")

    return steps


def categories_and_gaps():
    write_ini(
        model="loss=mse epochs=20 batch_size=8",
        optimizer="type=adam learning_rate=0.1",
        train_set="standardize=true missing=mean",
        out="type=fully_connected input_shape=4 unit=1",
    )
    light = exact(np.random.default_rng(0).normal(size=40))
    rows = [[["hall", "küche"][k % 2], light[k], k % 5 if k % 7 else ""] for k in range(40)]
    heat = [2 * light[k] + k % 2 for k in range(40)]
    labelled = [[*row, y] for row, y in zip(rows, heat, strict=True)]
    write_table("rooms.csv", [["room", "light", "noise", "heat"], *labelled])
    cells = [cell for row in rows for cell in row]
    data = Data("rooms.csv", 40, [["texts", *cells]], [["doubles", spaced(heat)]])

    def steps(job):
        job.open("model.ini")
        job.train(data, "w.safetensors")
        job.open("model.ini", "w.safetensors")
        expect(job.score(data), lambda score: score["r2"] > 0.99)
        job.answer(data)

    return steps


def photo_folder(folder, colours, each):
    random, paths = np.random.default_rng(len(folder)), []
    for name, colour in sorted(colours.items()):
        Path(folder, name).mkdir(parents=True)
        for k in range(each):
            paths.append(Path(folder, name, f"{k:02}.{['png', 'jpg'][k % 2]}"))
            pixels = random.normal(random.normal(colour, 8), 10, (40 + k, 50, 3))
            Image.fromarray(pixels.clip(0, 255).astype("u1")).save(paths[-1])
    names = [path.parent.name for path in paths]
    return Data(folder, len(paths), [["files", *paths]], [["texts", *names]])


def photos_with_a_new_class():
    write_ini(
        model="loss=cross epochs=30 batch_size=8",
        optimizer="type=adam learning_rate=0.1",
        # So large that the decoded photos need the scratch folder.
        pool="type=pooling2d input_shape=3:256:256 pooling=global_average flatten=true",
        out=softmax(2),
    )
    old = photo_folder("old", {"red": (200, 40, 40), "green": (40, 200, 40)}, 16)
    new = photo_folder("newer", {"🫐": (40, 40, 200)}, 12)
    seen = photo_folder(
        "seen", {"grey": (250, 250, 250), "red": (200, 40, 40), "🫐": (40, 40, 200)}, 1
    )

    def steps(job):
        job.open("model.ini")
        job.train(old, "w.safetensors")
        job.open("model.ini", "w.safetensors")
        job.train(new, "grown.safetensors", add_class="🫐")
        job.open("model.ini", "grown.safetensors", {"model.reject": 0.02})
        expect(job.answer(seen), lambda classes: classes == [None, "red", "🫐"])
        job.score(old)

    return steps


def sounds():
    write_ini(
        model="loss=cross epochs=6 batch_size=4",
        optimizer=ADAM,
        mel="type=mel_spectrogram input_shape=1:1:4000 sample_rate=8000 flatten=true",
        out=softmax(3),
    )
    clips, names = [], []
    for name, hertz in TONES.items():
        for k in range(4):
            sound = tone(hertz * (1 + k / 50), 11025, 0.3 + k / 10)
            clips.append(np.round(np.outer(sound, [1, 0.5]) * 32768).astype(int))
            names.append(name)
            write_wav(f"words/{name}/{k}.wav", clips[-1] / 32768, 11025)
    data = Data("words", 12, [["sounds", 11025, 2, *map(spaced, clips)]], [["texts", *names]])

    def steps(job):
        job.open("model.ini")
        job.train(data, "w.safetensors")
        job.open("model.ini", "w.safetensors")
        expect(job.answer(data), lambda classes: classes == names)

    return steps


def recordings(lengths):
    random, each, names = np.random.default_rng(0), [], []
    for number, name in enumerate(GESTURES):
        for k in range(6):
            each.append(
                exact(random.normal(np.eye(3)[number], 0.3, (random.integers(*lengths), 3)))
            )
            names.append(name)
            write_table(f"moves/{name}/{k}.csv", [["ax", "ay", "az"], *each[-1]])
    return Data("moves", 18, [["sequences", *map(spaced, each)]], [["texts", *names]])


def train_on_recordings(data):
    def steps(job):
        job.open("model.ini")
        job.train(data, "w.safetensors")
        job.open("model.ini", "w.safetensors")
        expect(job.score(data), lambda score: score["accuracy"] == 1)
        job.answer(data)

    return steps


def sequences_of_any_length():
    write_ini(
        model="loss=cross epochs=8 batch_size=4",
        optimizer=ADAM,
        train_set="standardize=true",
        steps="type=gru input_shape=1:-1:3 unit=8",
        out=softmax(3),
    )
    return train_on_recordings(recordings((4, 30)))


def windows():
    write_ini(
        model="loss=cross epochs=4 batch_size=8",
        optimizer=ADAM,
        train_set="window=8 window_stride=4",
        flat="type=flatten input_shape=1:8:3",
        out=softmax(3),
    )
    return train_on_recordings(recordings((8, 30)))


def texts_with_adapters():
    write_ini(
        model="loss=cross epochs=12 batch_size=6",
        optimizer=ADAM,
        encoder=f"backbone={write_encoder('bert')} pool=mean lora=query,value lora_rank=2",
        out=softmax(3),
    )
    rows = [(f"{text} 🔔", name) for text, name in intents(6)]
    texts, names = zip(*rows, strict=True)
    data = Data(write_intents("intents.csv", rows), 18, [["texts", *texts]], [["texts", *names]])

    def steps(job):
        job.attach("model.ini", "bert")
        job.open("model.ini")
        job.train(data, "delta.safetensors")
        job.open("model.ini", "delta.safetensors")
        expect(job.answer(data), lambda classes: classes == list(names))

    return steps


def chats():
    shutil.copytree(FIXTURES / "language", "lm")
    turns = {"Key 🔑?": "Töpfe🪴", "Car?": "Level 3"}
    rows = [
        {"messages": [{"role": "user", "content": a}, {"role": "assistant", "content": b}]}
        for a, b in turns.items()
    ]
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, rows)))
    data = Data("chats.jsonl", 2, [["chats", *(text for pair in turns.items() for text in pair)]])

    def steps(job):
        job.attach("lm", "chats.jsonl")
        job.open("lm", settings={"model.epochs": 80, "optimizer.learning_rate": 0.02})
        job.train(data, "delta.safetensors")
        job.open("lm", "delta.safetensors", {"model.max_tokens": 16})
        job.score(data)
        expect(job.generate("Key 🔑?"), lambda text: text == "Töpfe🪴")
        job.export("adapter", only_trained=True)
        job.export("tuned.gguf")

    return steps


def every_format_from_a_descriptor():
    write_ini(model="loss=cross", first="type=input input_shape=4", out=softmax(3))
    write_ini("on.ini", model="loss=cross", net="backbone=net.onnx", out=softmax(3))
    for name in ("w.bin", "w.safetensors", "net.onnx"):
        Tool().run("export", "model.ini", "--initial", "--seed", 5, "--output", name)
    Tool().run("export", FIXTURES / "language", "--output", "lm.gguf")
    Tool().run("export", FIXTURES / "language", "--initial", "--only-trained", "--output", "peft/")
    shutil.copy(FIXTURES / "tflite/smooth.tflite", ".")
    labelled = table("rows.csv", 9, 0)

    def array(width):
        x = exact(np.random.default_rng(0).normal(size=(3, width)))
        np.save(f"{width}.npy", x.astype("f4"))
        return Data(f"{width}.npy", 3, [["floats", spaced(x)]])

    four, many = array(4), array(24)
    write_table("numbered.csv", [[k, 1, -k, 2, k] for k in range(3)])
    numbered = Data("numbered.csv", 3, [["ints", "0 1 0 2 1 1 -1 2 2 1 -2 2"]], [["ints", "0 1 2"]])
    Path("story.jsonl").write_text(json.dumps({"text": "Once upon a time"}))
    story = Data("story.jsonl", 1, [["texts", "Once upon a time"]])
    files = sorted(path.name for path in Path().iterdir())

    def steps(job):
        job.attach(*files)
        for weights in ("w.bin", "w.safetensors"):
            job.open("model.ini", Path(weights))
            job.score(numbered)
        for model, data in (("net.onnx", four), ("smooth.tflite", many)):
            job.open(model)
            job.answer(data)
        job.open("on.ini")
        job.train(labelled, "delta.safetensors")
        job.open("lm.gguf", Path("peft"))
        job.score(story)

    return steps


SCENARIOS = [
    named_rows,
    categories_and_gaps,
    photos_with_a_new_class,
    sounds,
    sequences_of_any_length,
    windows,
    texts_with_adapters,
    chats,
    every_format_from_a_descriptor,
]
