"""The Python runner; see README.md."""

import contextlib
import math
import sys
from pathlib import Path

import numpy as np

import nntrainer

TYPES = {"floats": np.float32, "doubles": np.float64, "ints": np.int32}


def column(count, kind, *fields):
    if kind in TYPES:
        return np.array(fields[0].split(), TYPES[kind]).reshape(count, -1)
    if kind == "sequences":
        return nntrainer.Sequences([np.array(each.split(), np.float32) for each in fields])
    if kind == "sounds":
        rate, channels, *sounds = fields
        frames = [np.array(each.split(), np.int16).reshape(-1, int(channels)) for each in sounds]
        return [nntrainer.Sound(each, int(rate)) for each in frames]
    if kind == "chats":
        return [
            [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
            for question, answer in zip(fields[::2], fields[1::2], strict=True)
        ]
    if kind == "files":
        return [Path(path) for path in fields]
    return list(fields) if len(fields) == count else np.reshape(fields, (count, -1))


def show(*fields):
    print(*(math.nan if field is None else field for field in fields), sep="\t")


def main(stack):
    model = valid = None
    count, x, y = 0, (), ()
    for line in sys.stdin:
        match line.rstrip("\n").split("\t"):
            case ["scratch", folder]:
                nntrainer.set_scratch_folder(folder)
            case ["attach", path, *stretch]:
                stack.enter_context(nntrainer.attached(path, *map(int, stretch)))
            case ["open", path, *keys]:
                names = [f"{a}.{b}" for a, b in zip(keys[::3], keys[1::3], strict=True)]
                model = nntrainer.Model(path, dict(zip(names, keys[2::3], strict=True)))
                stack.enter_context(model)
            case ["samples", number]:
                count, x, y = int(number), (), ()
            case ["input", *fields]:
                x += (column(count, *fields),)
            case ["label", *fields]:
                y += (column(count, *fields),)
            case ["validate"]:
                valid = (x, y or None)
            case ["fit"]:
                for epoch in model.fit(x, y or None, valid=valid):
                    show("epoch", epoch.loss, epoch.valid_loss)
                valid = None
            case ["score"]:
                score = model.evaluate(x, y or None)
                show("score", score.samples, score.loss, score.mae, score.rejected)
                for pair, times in score.confusion.items():
                    show("pair", *pair, times)
            case ["answer"]:
                answers = model.answer(x)
                for k, row in enumerate(answers.outputs[0]):
                    name = answers.classes[k] if answers.classes else None
                    show("answer", name or "-", *row.ravel().tolist())
            case ["generate", prompt]:
                show("text", model.generate(prompt))
            case ["plan"]:
                plan = model.plan()
                show("plan", plan.parameters, plan.planned_bytes)
            case ["export", path, only_trained]:
                model.export(path, only_trained=only_trained == "1")
            case ["delta", path]:
                model.save_delta(path)
            case [method, argument]:
                getattr(model, method)(argument)


if __name__ == "__main__":
    with contextlib.ExitStack() as opened:
        main(opened)
