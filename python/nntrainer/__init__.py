"""Train and run nntrainer models. The Flower client is in `nntrainer.flower`."""

from nntrainer._native import CancelledError, Error, version
from nntrainer._samples import Sequences, Sound
from nntrainer.files import attached, set_scratch_folder
from nntrainer.model import Model
from nntrainer.results import Answers, Plan, Progress, Score

__all__ = [
    "Answers",
    "CancelledError",
    "Error",
    "Model",
    "Plan",
    "Progress",
    "Score",
    "Sequences",
    "Sound",
    "attached",
    "set_scratch_folder",
]
__version__ = version()
