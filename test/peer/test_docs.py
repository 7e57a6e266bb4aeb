"""The guides that start from PyTorch, run as they stand with tiny models for the downloads."""

import manual
import numpy as np
import pytest
from PIL import Image

# Modules that stand in for the packages of those names, with the parts that the guides rely on.
STAND_INS = {
    "timm": """
from collections import OrderedDict
from torch import nn

def create_model(name, pretrained):
    return nn.Sequential(OrderedDict(
        conv1=nn.Conv2d(3, 4, 8, 8),
        layer4=nn.Sequential(nn.Conv2d(4, 8, 3, 2), nn.ReLU()),
        global_pool=nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
        fc=nn.Linear(8, 10),
    ))
""",
    "transformers": """
from torch import nn

class AutoModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(50, 32)
        self.query, self.key, self.value = (nn.Linear(32, 32) for _ in range(3))

    @classmethod
    def from_pretrained(cls, name):
        return cls()

    def forward(self, input_ids, attention_mask):
        x = self.words(input_ids)
        scores = self.query(x) @ self.key(x).transpose(1, 2)
        scores = scores.masked_fill(attention_mask[:, None] == 0, -1e9)
        return (scores.softmax(-1) @ self.value(x),)
""",
}


def write_photos(folder, random):
    def photo(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (30, 40, 3), np.uint8)).save(path)

    for name in ["photos/cat", "photos/dog", "photos/horse", "rabbit"]:
        for k in range(5):
            photo(folder / name / f"{k}.jpg")
    photo(folder / "new.jpg")


def write_tokens(folder, random):
    np.save(folder / "tokens.npy", random.integers(0, 50, (16, 12)))
    np.save(folder / "mask.npy", (np.arange(12) < random.integers(4, 13, (16, 1))).astype(np.int64))
    np.save(folder / "labels.npy", np.arange(16) % 4)


@pytest.mark.parametrize(
    "page", [page for page in manual.GUIDES if manual.needs(page, "torch")], ids=manual.name_of
)
def test_the_commands_run(page, tmp_path):
    # Python finds these in the current folder.
    for name, source in STAND_INS.items():
        (tmp_path / f"{name}.py").write_text(source)
    random = np.random.default_rng(0)
    write_photos(tmp_path, random)
    write_tokens(tmp_path, random)
    manual.run(page, tmp_path)
