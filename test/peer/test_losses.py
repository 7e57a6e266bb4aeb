"""Losses equal PyTorch's, and metrics scikit-learn's."""

import numpy as np
import pytest
import torch
from sklearn import metrics
from support import read_safetensors, write_ini, write_safetensors
from torch.nn import functional

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(50, 4)).astype("f4")
CLASSES = RANDOM.permutation(np.repeat([0, 1, 2], [35, 11, 4]))
SOME = np.where(np.arange(50) % 7 == 0, -100, CLASSES)
VALUES = (2 * X[:, :3] + RANDOM.normal(size=(50, 3))).astype("f4")
YES = (VALUES > 1).astype("f4")
WEIGHTS = torch.tensor([1, 2.5, 4])
USE = ["model.ini", "--data", "x.npy", "--labels", "y.npy", "--weights", "start.safetensors"]


def balanced(labels):
    counts = np.bincount(labels[labels >= 0])
    return torch.tensor(counts.sum() / (len(counts) * counts), dtype=torch.float32)


def two_classes(z, y):
    return functional.cross_entropy(torch.cat([0 * z, z], 1), y, balanced(y.numpy()))


CASES = {
    "mae": ("loss=mae", "none", VALUES, functional.l1_loss),
    "huber": ("loss=huber", "none", VALUES, functional.huber_loss),
    "delta": (
        "loss=huber huber_delta=2",
        "none",
        VALUES,
        lambda z, y: functional.huber_loss(z, y, delta=2),
    ),
    "smoothing": (
        "loss=cross label_smoothing=0.2",
        "softmax",
        CLASSES,
        lambda z, y: functional.cross_entropy(z, y, label_smoothing=0.2),
    ),
    "weights": (
        "loss=cross class_weights=1,2.5,4 label_smoothing=0.1",
        "softmax",
        SOME,
        lambda z, y: functional.cross_entropy(z, y, WEIGHTS, label_smoothing=0.1),
    ),
    "balanced": (
        "loss=cross class_weights=balanced",
        "softmax",
        SOME,
        lambda z, y: functional.cross_entropy(z, y, balanced(SOME)),
    ),
    "ignored": (
        "loss=cross",
        "softmax",
        SOME,
        lambda z, y: functional.cross_entropy(z, y, reduction="sum") / 50,
    ),
    "one sigmoid": (
        "loss=cross class_weights=balanced",
        "sigmoid",
        np.minimum(SOME, 1),
        two_classes,
    ),
    "sigmoids": (
        "loss=cross class_weights=1,2.5,4",
        "sigmoid",
        YES,
        lambda z, y: functional.binary_cross_entropy_with_logits(z, y, pos_weight=WEIGHTS),
    ),
}


def start(keys, activation, labels, train_set=""):
    """Writes a linear model and its files, and gives its twin."""
    torch.manual_seed(0)
    one_sigmoid = activation == "sigmoid" and labels.ndim == 1
    twin = torch.nn.Linear(4, 1 if one_sigmoid else labels.shape[1] if labels.ndim > 1 else 3)
    write_safetensors(
        "start.safetensors", {f"out.{k}": v.numpy() for k, v in twin.state_dict().items()}
    )
    write_ini(
        model=f"{keys} epochs=3 batch_size=50",
        train_set=train_set,
        out=f"type=fully_connected input_shape=4 unit={twin.out_features} activation={activation}",
    )
    np.save("x.npy", X)
    np.save("y.npy", labels)
    return twin


@pytest.mark.parametrize("case", CASES)
def test_steps_and_scores_equal_pytorchs(tool, case):
    keys, activation, labels, loss_of = CASES[case]
    twin = start(keys, activation, labels)
    optimizer = torch.optim.SGD(twin.parameters(), 0.3)
    for epoch in tool.json("train", *USE, "--save", "start.safetensors"):
        optimizer.zero_grad()
        loss = loss_of(twin(torch.tensor(X)), torch.tensor(labels))
        assert epoch["loss"] == pytest.approx(loss.item(), rel=1e-5)
        loss.backward()
        optimizer.step()
    np.testing.assert_allclose(
        read_safetensors("start.safetensors")[0]["out.weight"], twin.weight.detach(), atol=1e-5
    )
    (scores,) = tool.json("eval", *USE, "--batch-size", 7)
    outputs = twin(torch.tensor(X)).detach()
    assert scores["loss"] == pytest.approx(loss_of(outputs, torch.tensor(labels)).item(), rel=1e-5)
    if activation == "softmax":
        assert scores["accuracy"] == pytest.approx(
            (outputs.argmax(1).numpy() == labels)[labels >= 0].mean()
        )


@pytest.mark.parametrize("columns", [1, 3])
def test_the_metrics_of_a_regression(tool, columns):
    labels = VALUES[:, :columns] + 1000
    outputs = start("loss=mse", "none", labels)(torch.tensor(X)).detach().numpy()
    (scores,) = tool.json("eval", *USE, "--batch-size", 7)
    assert scores["mae"] == pytest.approx(metrics.mean_absolute_error(labels, outputs))
    assert scores["rmse"] == pytest.approx(metrics.root_mean_squared_error(labels, outputs))
    assert scores["r2"] == pytest.approx(metrics.r2_score(labels, outputs), rel=1e-5)


def test_f1_of_several_labels(tool):
    chosen = start("loss=cross", "sigmoid", YES)(torch.tensor(X)).detach().numpy() > 0
    (scores,) = tool.json("eval", *USE, "--batch-size", 7)
    assert scores["f1"] == pytest.approx(metrics.f1_score(YES, chosen, average="micro"))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(YES, chosen, average="macro"))


@pytest.mark.parametrize(
    ("loss", "loss_of"), [("mse", functional.mse_loss), ("mae", functional.l1_loss)]
)
def test_a_sample_that_is_its_own_label_gets_a_score(tool, loss, loss_of):
    twin = start(f"loss={loss}", "none", X, "label=input mean=1 std=2")
    scaled = torch.tensor((X - 1) / 2)
    wanted = loss_of(twin(scaled), scaled, reduction="none").mean(1).detach().numpy()
    use = ["model.ini", "--data", "x.npy", "--weights", "start.safetensors"]
    np.testing.assert_allclose([a["score"] for a in tool.json("predict", *use)], wanted, rtol=1e-5)
    header, first, *_ = tool.run("predict", *use).stdout.splitlines()
    assert header.startswith("score,") and float(first.split(",")[0]) == pytest.approx(
        wanted[0], rel=1e-5
    )
    losses = [epoch["loss"] for epoch in tool.json("train", *use)]
    assert losses[0] == pytest.approx(wanted.mean(), rel=1e-5) and losses[2] < losses[0]


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_labels_of_any_size_are_learnt_under_standardize(tool, loss):
    start(f"loss={loss}", "none", 1e5 + 1e4 * X[:, :1], "standardize=true")
    use = [*USE[:-2], "--set", "optimizer.learning_rate=0.02"]
    tool.run("train", *use, "--epochs", 300, "--save", "w.safetensors")
    (scores,) = tool.json("eval", *use, "--weights", "w.safetensors")
    assert scores["r2"] > 0.99 and scores["loss"] == pytest.approx(scores["mae"], abs=0.51)
