"""A float64 reference gradient that is right at ties.

The slope of ReLU jumps at zero. An input within rounding of zero may fall on either side in
float32, and both gradients are then correct, though they differ by far more than all rounding.
The same holds for the other kinked activations, and for the two largest cells of a pooling window.

So the reference may take each such tie either way, and nothing else. The result is always the
exact gradient for one choice of sides, so a poor search can fail a right gradient but cannot pass
a wrong one. The search needs one backward pass: on reaching a kink, all later ties are settled,
and those of this kink show in the gradient of the layer before it, each in its own channel's row.
"""

import copy
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

# Another float32 program may have this many times the error of float32 PyTorch, in a gradient
# and in the input of a kink. A worst-case bound would cover every element after a few layers.
MARGIN = 3
GRADIENT_LIMIT = 1e-5
# Fewer values than this say too little about a channel's rounding, and the whole tensor is asked.
FEWEST_VALUES = 16
# All subsets are tried of this many ties in a channel, the closest ones.
MOST_TIES = 10

# For each activation, the places at which its slope jumps, and by how much.
JUMPS: dict[Callable[..., Tensor], dict[float, float]] = {
    F.relu: {0: 1},
    F.relu6: {0: 1, 6: -1},
    F.hardsigmoid: {-3: 1 / 6, 3: -1 / 6},
    F.hardswish: {-3: -0.5, 3: -0.5},
}
ALIASES: dict[Any, Any] = dict.fromkeys((torch.relu, torch.relu_, Tensor.relu), F.relu)

Gradient = dict[str, Tensor]
# The loss of a module whose parameters have the given type.
Loss = Callable[[Any, torch.dtype], Tensor]


@dataclass
class Ties:
    """The other side of tie k adds `weights[k]` times the gradient of output `outputs[k]` to those
    of the inputs `inputs[k]`. Indices are flat."""

    gaps: Tensor
    outputs: Tensor
    inputs: Tensor
    weights: Tensor


def activation_ties(x: Tensor, bound: Tensor, jumps: Mapping[float, float]) -> Ties:
    places, sizes = x.new_tensor(list(jumps.items())).T
    offsets = x.reshape(-1, 1) - places
    cells, kinks = ((offsets.abs() < bound.reshape(-1, 1)) & (offsets != 0)).nonzero().T
    offsets = offsets[cells, kinks]
    return Ties(offsets.abs(), cells, cells[:, None], (-offsets.sign() * sizes[kinks])[:, None])


def pooling_ties(x: Tensor, bound: Tensor, winners: Tensor, window: Mapping[str, Any]) -> Ties:
    """`winners` has the flat index of each window's largest cell."""
    shape = {key: window[key] for key in ("kernel_size", "padding", "dilation")}
    numbers = torch.arange(1, x.numel() + 1, dtype=x.dtype).view(-1, 1, *x.shape[2:])
    cells = F.unfold(numbers, stride=window["stride"] or window["kernel_size"], **shape).long() - 1
    cells = cells.transpose(1, 2).flatten(0, 1)  # a row for each window, with -1 as padding
    gaps = x.take(winners)[:, None] - x.take(cells)
    gaps, second = gaps.where((cells >= 0) & (gaps > 0), torch.inf).min(1)
    (tied,) = (gaps < 2 * bound.take(winners)).nonzero().T
    pairs = torch.stack([winners[tied], cells[tied, second[tied]]], 1)
    return Ties(gaps[tied], tied, pairs, x.new_tensor([-1, 1]).expand_as(pairs))


class Kinks(TorchFunctionMode):
    """Records the input of each kink. Given those of a float32 pass, it also makes the backward
    pass take each tie to the side that is nearer to `wanted`, a gradient for each parameter."""

    def __init__(
        self, rounded: Sequence[Tensor] = (), wanted: Mapping[Tensor, Tensor] | None = None
    ) -> None:
        super().__init__()
        self.rounded, self.wanted = rounded, wanted or {}
        self.inputs: list[Tensor] = []
        self.ties = self.taken = 0
        self.layer: list[Tensor] = []  # the latest weight, and the biases and scales after it
        self.clamped: tuple[Tensor, Tensor] | None = None  # the latest ReLU's output and input
        self.probing = False

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        func = ALIASES.get(func, func)
        if func is F.hardtanh and (kwargs["min_val"], kwargs["max_val"]) == (0, 6):
            func = F.relu6
        if func in JUMPS:
            return self.activate(func, args[0])
        if func is F.max_pool2d and not kwargs["ceil_mode"]:
            return self.pool(args[0], dict(zip(("kernel_size",), args[1:], strict=False)) | kwargs)
        used = [x for x in (*args, *kwargs.values()) if isinstance(x, Tensor) and x in self.wanted]
        if func in (F.conv1d, F.conv2d, F.linear):
            self.layer = used
        elif func is F.batch_norm:
            self.layer = self.layer + used
        return func(*args, **kwargs)

    def channel_axis(self, x: Tensor) -> int:
        return x.dim() - 1 if self.layer and self.layer[0].dim() == 2 else 1

    def bound(self, x: Tensor) -> Tensor | None:
        """How far from each element of the next kink's input float32 may be, if ties are sought."""
        self.inputs.append(x)
        if not self.rounded or not self.layer or len(self.layer[0]) != x.size(self.channel_axis(x)):
            return None
        error = (self.rounded[len(self.inputs) - 1] - x).abs()
        axes = list(range(x.dim()))
        if x.numel() >= FEWEST_VALUES * len(self.layer[0]):
            axes.remove(self.channel_axis(x))
        return (MARGIN * error.amax(axes, keepdim=True)).expand_as(x)

    def activate(self, function: Callable[..., Tensor], x: Tensor) -> Tensor:
        entry = x.view_as(x)
        y = function(entry)
        if function in (F.relu, F.relu6):
            self.clamped = y, x.detach()
        if (bound := self.bound(x.detach())) is not None:
            self.settle_later(x, entry, y, activation_ties(x.detach(), bound, JUMPS[function]))
        return y

    def pool(self, x: Tensor, window: Mapping[str, Any]) -> Tensor:
        # Ranking cells as they were before a ReLU changes neither values nor gradients, but in a
        # window of zeros it picks the one cell that may be a tie of that ReLU.
        ranks = self.clamped[1] if self.clamped and self.clamped[0] is x else x.detach()
        _, winners = F.max_pool2d_with_indices(ranks, **window)
        winners += torch.arange(0, x.numel(), x[0, 0].numel()).view(*x.shape[:2], 1, 1)
        entry = x.view_as(x)
        y = entry.take(winners)
        if (bound := self.bound(ranks)) is not None:
            self.settle_later(x, entry, y, pooling_ties(ranks, bound, winners.flatten(), window))
        return y

    def settle_later(self, x: Tensor, entry: Tensor, y: Tensor, ties: Ties) -> None:
        """`entry` is x as this kink alone reads it."""
        self.ties += len(ties.gaps)
        if not len(ties.gaps):
            return
        layer, axis = self.layer, self.channel_axis(x)
        changes: list[Tensor] = []

        def at_output(gradient: Tensor) -> None:
            if not self.probing:
                changes.append(gradient.take(ties.outputs)[:, None] * ties.weights)

        def at_input(gradient: Tensor) -> Tensor:
            if self.probing:
                return gradient
            self.probing = True
            taken = self.choose(x, layer, axis, gradient, ties, changes[0])
            self.probing = False
            self.taken += int(taken.sum())
            return gradient.put(ties.inputs[taken], changes[0][taken], accumulate=True)

        y.register_hook(at_output)  # type: ignore[no-untyped-call]
        entry.register_hook(at_input)  # type: ignore[no-untyped-call]

    def choose(
        self,
        x: Tensor,
        layer: list[Tensor],
        axis: int,
        gradient: Tensor,
        ties: Ties,
        change: Tensor,
    ) -> Tensor:
        """Which ties to take the other way, given the gradient of x with none so taken."""

        def rows(parts: Iterable[Tensor]) -> Tensor:
            return torch.cat([part.reshape(len(part), -1) for part in parts], 1)

        def in_layer(of_x: Tensor) -> Tensor:
            return rows(torch.autograd.grad(x, layer, of_x, True, materialize_grads=True))

        channels = torch.unravel_index(ties.inputs[:, 0], x.shape)[axis].tolist()
        groups: dict[int, list[int]] = {}
        for tie in ties.gaps.argsort().tolist():
            if change[tie].any() and len(groups.setdefault(channels[tie], [])) < MOST_TIES:
                groups[channels[tie]].append(tie)
        effects = []  # of the first tie of every channel, of the second, and so on
        for rank in range(max(map(len, groups.values()), default=0)):
            some = [group[rank] for group in groups.values() if rank < len(group)]
            effects.append(in_layer(x.new_zeros(x.shape).put(ties.inputs[some], change[some])))
        missing = rows(self.wanted[parameter] for parameter in layer) - in_layer(gradient)
        taken = torch.zeros(len(channels), dtype=torch.bool)
        for channel, group in groups.items():
            subsets = x.new_tensor(list(itertools.product((0, 1), repeat=len(group))))
            sums = subsets @ torch.stack([effect[channel] for effect in effects[: len(group)]])
            taken[group] = subsets[(sums - missing[channel]).norm(dim=1).argmin()].bool()
        return taken


@dataclass
class Comparison:
    """A gradient, and the float64 one with the sides that are nearest to it."""

    gradient: Gradient
    exact: Gradient
    loss: float
    ties: int
    taken: int

    def error(self, *names: str) -> float:
        """The relative L2 error over some parameters, by default all."""
        chosen = names or self.exact
        off = torch.stack([(self.gradient[name] - self.exact[name]).norm() for name in chosen])
        return float(off.norm() / torch.stack([self.exact[name].norm() for name in chosen]).norm())


def trained(module: nn.Module) -> dict[str, Tensor]:
    return {name: p for name, p in module.named_parameters() if p.requires_grad}


def compare(module: nn.Module, loss_of: Loss, ours: Gradient) -> tuple[Comparison, Comparison]:
    """Compares our gradient, and then float32 PyTorch's, with float64 PyTorch's."""

    def backward(twin: nn.Module, dtype: torch.dtype, kinks: Kinks) -> tuple[Gradient, float]:
        with kinks:
            loss = loss_of(twin, dtype)
        parameters = trained(twin)
        parts = torch.autograd.grad(loss, list(parameters.values()))
        return {name: g.double() for name, g in zip(parameters, parts, strict=True)}, loss.item()

    def nearest(gradient: Gradient) -> Comparison:
        kinks = Kinks(rounded.inputs, {p: gradient[name] for name, p in trained(double).items()})
        return Comparison(
            gradient, *backward(double, torch.float64, kinks), kinks.ties, kinks.taken
        )

    rounded, double = Kinks(), copy.deepcopy(module).double()
    theirs, _ = backward(copy.deepcopy(module).float(), torch.float32, rounded)
    return nearest(ours), nearest(theirs)


def allowed(theirs: float) -> float:
    """The limit of our gradient's error, given float32 PyTorch's."""
    return max(GRADIENT_LIMIT, MARGIN * theirs)
