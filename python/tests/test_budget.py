"""What the library adds to its host stays within the budget."""

import subprocess
import sys
from pathlib import Path

HOST = """
import re, sys
import numpy as np

def kib(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1])

x, y = np.ones((90, 2, 40, 30), np.float32), np.arange(90) % 3
import contextlib, ctypes, dataclasses, logging, numpy.typing, pathlib, signal, weakref
before = kib("VmRSS")
from models import make_model

model = make_model({"conv.input_shape": "2:40:30", "conv.filters": 64, "batch_size": 64})
model.set("memory_budget", "1M")
try:
    model.fit(x, y)
except MemoryError as error:
    budget = int(re.search(r"works is (\\d+)K", str(error))[1])
model.set("memory_budget", f"{budget}K")
model.fit(x, y, valid=(x, y), epochs=2, keep_best=True, checkpoint=sys.argv[1])
model.predict(x)
print(kib("VmHWM") - before, budget)
"""


def test_the_smallest_budget_holds(tmp_path):
    command = [sys.executable, "-c", HOST, tmp_path / "run.ckpt"]
    added, budget = map(int, subprocess.check_output(command, cwd=Path(__file__).parent).split())
    assert budget / 2 < added <= budget
