"""train, eval, predict and export, and what guards the weights."""

import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, blobs, read_safetensors, write_dat, write_model, write_safetensors

TRAIN = ["train", "model.ini", "--data", "train.dat"]


@pytest.fixture
def trained(tool):
    write_model()
    write_dat("train.dat", *blobs())
    tool.run(*TRAIN, "--epochs", 5, "--save", "w.safetensors")
    return "w.safetensors"


def probabilities(path, inputs):
    weights, _ = read_safetensors(path)
    scores = np.exp(inputs.astype("f8") @ weights["out.weight"].T + weights["out.bias"])
    return scores / scores.sum(1, keepdims=True)


def write_wrong_labels():
    inputs, classes = blobs()
    return write_dat("wrong.dat", inputs, (classes + 1) % 3)


def test_eval_agrees_with_numpy_on_every_sample(tool, trained):
    inputs, classes = blobs(13, seed=1)
    classes[:3] = 2
    write_dat("test.dat", inputs, classes)
    command = ["eval", "model.ini", "--weights", trained, "--data", "test.dat"]
    (report,) = tool.json(*command)
    expected = probabilities(trained, inputs)
    assert report["samples"] == 13
    assert report["loss"] == pytest.approx(-np.log(expected[range(13), classes]).mean(), rel=1e-5)
    assert report["accuracy"] == pytest.approx(11 / 13)
    assert report["confusion"] == [[4, 0, 0], [0, 3, 0], [1, 1, 4]]
    assert report["classes"][2] == {"name": "2", "samples": 6, "predicted": 4, "correct": 4}
    assert "84.62%" in tool.run(*command).stdout


@pytest.mark.parametrize("output", ["p.csv", "p.npy", "p.f32"])
def test_predict_writes_each_format(tool, trained, output):
    tool.run(
        "predict", "model.ini", "--weights", trained, "--data", "train.dat", "--output", output
    )
    read = {
        "p.csv": lambda: np.loadtxt(output, delimiter=","),
        "p.npy": lambda: np.load(output),
        "p.f32": lambda: np.fromfile(output, "f4").reshape(60, 3),
    }
    np.testing.assert_allclose(read[output](), probabilities(trained, blobs()[0]), atol=1e-6)


def test_several_outputs_are_written_each_whole(tool):
    Path("two.ini").write_text(
        "[model]\nbatch_size=2\n[x]\ntype=input\ninput_shape=2\n"
        "[minus]\ntype=negative\ninput_layers=x\n[square]\ntype=pow\nexponent=2\ninput_layers=x\n"
    )
    x = np.arange(10, dtype="f4").reshape(5, 2)
    np.save("x.npy", x)
    tool.run("predict", "two.ini", "--data", "x.npy", "--output", "y.f32")
    np.testing.assert_allclose(np.fromfile("y.f32", "f4"), np.r_[-x.ravel(), x.ravel() ** 2], 1e-6)


def test_nothing_is_scored_or_predicted_without_weights(tool, trained):
    assert "--weights" in tool.error("eval", "model.ini", "--data", "train.dat")


def test_predict_does_not_replace_its_samples(tool, trained):
    np.save("x.npy", blobs()[0])
    command = ["predict", "model.ini", "--weights", trained, "--data", "x.npy"]
    assert "would replace the samples" in tool.error(*command, "--output", "./x.npy")


def test_export_round_trips_through_bin(tool, trained):
    tool.run("export", "model.ini", "--weights", trained, "--output", "w.bin")
    tool.run("export", "model.ini", "--weights", "w.bin", "--output", "again.safetensors")
    np.testing.assert_equal(read_safetensors("again.safetensors")[0], read_safetensors(trained)[0])


def test_five_samples_train_at_batch_size_32(tool):
    write_dat("train.dat", *blobs(5))
    epochs = tool.json("train", write_model(), *TRAIN[2:], "--batch-size", 32, "--epochs", 30)
    assert [line["epoch"] for line in epochs] == list(range(1, 31))
    assert epochs[-1]["loss"] < epochs[0]["loss"] / 5


def test_keys_name_files_beside_the_model(tool):
    Path("sub").mkdir()
    write_dat("sub/train.dat", *blobs())
    write_model(
        model="epochs = 4\nsave = w.safetensors\nsave_best_path = best.bin\nplot = curves.svg",
        train_set="type = file\npath = train.dat\nvalid_split = 0.25",
        hidden="[test_set]\npath = train.dat",
        path="sub/model.ini",
    )
    assert "test accuracy 100.00%" in tool.run("train", "sub/model.ini").stdout
    assert tool.json("eval", "sub/model.ini")[0]["accuracy"] == 1
    assert tool.json("eval", "sub/model.ini", "--weights", "sub/best.bin")[0]["accuracy"] == 1
    lines = ET.parse("sub/curves.svg").findall(".//{*}polyline")
    assert [len(line.get("points").split()) for line in lines] == [4, 4, 4]


@pytest.mark.parametrize("name", ["state.bin", "state.safetensors"])
def test_continue_train_goes_on_from_save_path(tool, trained, name):
    write_model(model=f"save_path = {name}\ncontinue_train = true")
    tool.run(*TRAIN, "--epochs", 2)
    epochs = tool.json(*TRAIN, "--epochs", 5, "--save", "continued.safetensors")
    assert [line["epoch"] for line in epochs] == [3, 4, 5]
    assert Path("continued.safetensors").read_bytes() == Path(trained).read_bytes()


def test_personalising_never_makes_a_model_worse(tool, trained):
    before = Path(trained).read_bytes()
    command = ["train", "model.ini", "--data", write_wrong_labels(), "--valid", "train.dat"]
    command += ["--weights", trained, "--epochs", 9, "--save", trained]
    assert len(tool.json(*command, "--patience", 2)) == 2
    assert Path(trained).read_bytes() == before
    tool.run(*command, "--set", "model.keep_best=false")
    assert Path(trained).read_bytes() != before


def test_keep_best_ends_on_the_best_epoch_across_a_resume(tool):
    inputs, classes = blobs()
    write_dat("train.dat", inputs, classes)
    write_dat("valid.dat", inputs, np.where(np.arange(60) < 12, (classes + 1) % 3, classes))
    write_model()
    command = [
        *TRAIN,
        "--valid",
        "valid.dat",
        "--keep-best",
        "--checkpoint",
        "c",
        "--save",
        "w.bin",
    ]
    epochs = tool.json(*command, "--epochs", 6) + tool.json(*command, "--epochs", 8)
    losses = [line["valid_loss"] for line in epochs]
    assert len(losses) == 8 and np.argmin(losses) < 5
    (report,) = tool.json("eval", "model.ini", "--weights", "w.bin", "--data", "valid.dat")
    assert report["loss"] == min(losses)


@pytest.mark.parametrize("option", [["--patience", 2], ["--keep-best"], ["--checkpoint-every", 5]])
def test_an_option_that_could_have_no_effect_is_refused(tool, trained, option):
    assert "needs" in tool.error(*TRAIN, *option)


@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_a_sample_that_is_not_finite_is_refused_with_its_row(tool, trained, number):
    before = Path(trained).read_bytes()
    inputs, classes = blobs()
    inputs[41, 2] = number
    write_dat("train.dat", inputs, classes)
    assert "train.dat row 42: number 3 of the input" in tool.error(*TRAIN, "--save", trained)
    assert Path(trained).read_bytes() == before


def test_a_diverging_run_fails_and_leaves_finite_files(tool):
    Path("model.ini").write_text(
        "[model]\nloss=mse\nbatch_size=8\nepochs=50\n[optimizer]\ntype=sgd\nlearning_rate=50\n"
        "[out]\ntype=fully_connected\ninput_shape=4\nunit=3\n"
    )
    write_dat("train.dat", *blobs())
    message = tool.error(*TRAIN, "--save", "w.bin", "--checkpoint", "c", "--checkpoint-every", 1)
    assert "diverged" in message and not Path("w.bin").exists()
    assert all(np.isfinite(array).all() for array in read_safetensors("c")[0].values())


def test_weights_from_pytorch_load_in_any_float_type(tool, trained):
    weights = {"out.weight": np.eye(3, 4, dtype="f2"), "out.bias": np.array([0.5, 0, -1])}
    write_safetensors("t.safetensors", {**weights, "bn.num_batches_tracked": np.array(7)})
    tool.run("export", "model.ini", "--weights", "t.safetensors", "--output", trained)
    for name, array in read_safetensors(trained)[0].items():
        np.testing.assert_array_equal(array, weights[name].astype("f4"))


def test_other_weights_are_refused_by_name_unless_partial(tool, trained):
    write_model(hidden="[mix]\ntype = fully_connected\nunit = 4")
    command = ["export", "model.ini", "--weights", trained, "--output", "new.safetensors"]
    assert "it lacks mix.weight, mix.bias" in tool.error(*command)
    assert "out.bias is f32 3 in place of f32 5" in tool.error(*command, "--set", "out.unit=5")
    assert "would answer at random" in tool.error(*command, "--partial")
    assert "mix.weight" in tool.run(*command, "--partial", "--initial").stderr
    old, new = read_safetensors(trained)[0], read_safetensors("new.safetensors")[0]
    np.testing.assert_array_equal(old["out.weight"], new["out.weight"])
    command = ["export", write_model(), "--weights", "new.safetensors", "--output", "x.bin"]
    assert "the model has no mix.bias, mix.weight" in tool.error(*command)


def test_files_of_format_version_1_still_open(tool):
    kept = ROOT / "test/data/version1"
    model, data = kept / "model.ini", kept / "samples.csv"
    assert read_safetensors(kept / "weights.safetensors")[1]["nntrainer.version"] == "1"
    (report,) = tool.json("eval", model, "--weights", kept / "weights.safetensors", "--data", data)
    assert report["accuracy"] == 1
    assert [entry["name"] for entry in report["classes"]] == ["east", "north", "west"]


@pytest.mark.parametrize("folder", ["version1", "version1/windows"])
def test_checkpoints_of_format_version_1_still_resume(tool, folder):
    kept = ROOT / "test/data" / folder
    model, weights = kept / "model.ini", read_safetensors(kept / "weights.safetensors")[0]
    # The checkpoint is from part-way through the run that gave the weights.
    Path("c").write_bytes((kept / "checkpoint.safetensors").read_bytes())
    epochs = tool.json("train", model, "--checkpoint", "c", "--epochs", 3)
    epochs += tool.json("train", model, "--checkpoint", "c", "--save", "w.safetensors")
    assert [line["epoch"] for line in epochs] == [3, 4]
    for name, array in read_safetensors("w.safetensors")[0].items():
        np.testing.assert_allclose(array, weights[name], atol=1e-4)
