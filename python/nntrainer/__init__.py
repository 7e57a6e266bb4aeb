"""Train and run nntrainer models on NumPy arrays. The Flower client is in `nntrainer.flower`."""

from nntrainer._native import CancelledError, Error, version
from nntrainer.model import Model, Progress, Score

__all__ = ["CancelledError", "Error", "Model", "Progress", "Score"]
__version__ = version()
