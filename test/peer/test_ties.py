"""The reference takes a tie either way, and forgives nothing else."""

import copy

import pytest
import ties
import torch
from torch import nn

KINKS = {
    "relu": (nn.ReLU(inplace=True), 0),
    "relu6 at 0": (nn.ReLU6(), 0),
    "relu6 at 6": (nn.ReLU6(), 6),
    "hard swish at -3": (nn.Hardswish(), -3),
    "hard swish at 3": (nn.Hardswish(), 3),
    "hard sigmoid at -3": (nn.Hardsigmoid(), -3),
    "hard sigmoid at 3": (nn.Hardsigmoid(), 3),
    "pooling": (nn.MaxPool2d(3, 2, 1), None),
    "pooling after relu": (nn.Sequential(nn.ReLU(), nn.MaxPool2d(3, 2, 1)), None),
    "relu alone in its window": (nn.Sequential(nn.ReLU(), nn.MaxPool2d(3, 2, 1)), 0),
}
TIE, NO_TIE = 1e-9, 1e-4  # far below and far above the rounding of numbers near 1


class Planted(nn.Module):
    """Three elements, two of them in one channel, are `gap` above a kink or above a neighbour."""

    def __init__(self, kind, gap):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.second = nn.Conv2d(2, 3, 3, padding=1), nn.Conv2d(3, 4, 3, padding=1)
        self.kink, place = KINKS[kind]
        self.last = nn.Conv2d(4, 2, 1)
        self.register_buffer("image", torch.randn(2, 2, 8, 8))
        self.double()
        z = self.second(self.first(self.image)).detach()
        wanted = z.clone()
        for sample, channel, row in ((0, 1, 2), (1, 1, 4), (1, 3, 6)):
            if "alone" in kind:
                wanted[sample, channel, row - 1 : row + 2, 1:4] = -1
            if place is None:
                wanted[sample, channel, row, 3] = 4
            wanted[sample, channel, row, 2] = (4 if place is None else place) + gap
        self.register_buffer("shift", wanted - z)

    def forward(self):
        return self.last(self.kink(self.second(self.first(self.image)) + self.shift))


def loss_of(module, dtype):
    return (module() - 1).square().mean()


def gradient_of(module):
    module = copy.deepcopy(module)
    loss_of(module, torch.float64).backward()
    return {name: p.grad for name, p in module.named_parameters()}


def compare(module, gradient):
    ours, theirs = ties.compare(module, loss_of, gradient)
    assert theirs.error() < ties.GRADIENT_LIMIT
    return ours


@pytest.mark.parametrize("kind", KINKS)
@pytest.mark.parametrize("gap", [TIE, -TIE])
def test_either_side_of_a_tie_is_right(kind, gap):
    module = Planted(kind, gap)
    same, other = (compare(module, gradient_of(Planted(kind, x))) for x in (gap, -gap))
    assert same.taken == 0 and same.error() < 1e-12
    assert other.taken >= 3 and other.error() < 10 * TIE


@pytest.mark.parametrize("kind", KINKS)
def test_the_other_side_of_what_is_no_tie_is_wrong(kind):
    ours = compare(Planted(kind, NO_TIE), gradient_of(Planted(kind, -NO_TIE)))
    assert ours.ties == 0 and ours.error() > 10 * ties.GRADIENT_LIMIT


@pytest.mark.parametrize("kind", KINKS)
def test_a_slope_between_the_sides_is_wrong(kind):
    above, below = (gradient_of(Planted(kind, gap)) for gap in (TIE, -TIE))
    between = {name: (above[name] + below[name]) / 2 for name in above}
    assert compare(Planted(kind, TIE), between).error() > 10 * ties.GRADIENT_LIMIT


@pytest.mark.parametrize("name", ["first.weight", "second.weight", "second.bias", "last.weight"])
def test_ties_hide_no_other_error(name):
    gradient = gradient_of(Planted("relu", -TIE))
    gradient[name] *= 1.0001
    assert compare(Planted("relu", TIE), gradient).error(name) == pytest.approx(1e-4, rel=0.01)
