"""As caller.c."""

import json
import math
import sys
from collections.abc import Callable

import numpy as np
from races import repeated

import nntrainer


def job(name: str, model: nntrainer.Model, count: int) -> Callable[[], object]:
    if name == "generate":
        model.set("max_tokens", count)
        return lambda: model.generate("Tell me a long story.")
    (shape,) = model.inputs.values()
    x = (np.arange(count * math.prod(shape)) % 251 / 251).astype("f4").reshape(count, *shape)
    y = np.zeros(count, "f4")
    if name == "predict":
        return lambda: model.predict(x)
    return lambda: (model.fit if name == "fit" else model.train_step)(x, y)


if __name__ == "__main__":
    call = job(sys.argv[1], nntrainer.Model(sys.argv[2], {"threads": 1}), int(sys.argv[3]))
    print(json.dumps({"ms": repeated(call, 0.5)()}))
