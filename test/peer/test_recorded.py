"""Text encoders and recordings against PyTorch, and their exports in ONNX Runtime."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from recorded import gestures, intents, write_gestures, write_intents
from small_language import SPECIAL, START, VOCABULARY, byte_tokenizer
from support import read_safetensors, write_ini
from torch.nn.utils import rnn

ROWS = intents(4)
PAD = 1
SIZES = {"vocab_size": VOCABULARY, "pad_token_id": PAD, "initializer_range": 0.2}
BERT = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
FAMILIES = {
    "bert": lambda: transformers.BertModel(transformers.BertConfig(**SIZES, **BERT)),
    "roberta": lambda: transformers.RobertaForMaskedLM(
        transformers.RobertaConfig(**SIZES, **BERT, hidden_act="gelu_new", layer_norm_eps=1e-5)
    ),
    "distilbert": lambda: transformers.DistilBertForMaskedLM(
        transformers.DistilBertConfig(**SIZES, dim=32, hidden_dim=48, n_layers=2, n_heads=2)
    ).half(),
}


def run_export(tool, inputs, *options):
    tool.run("export", "model.ini", *options, "--output", "m.onnx")
    session = onnxruntime.InferenceSession("m.onnx")
    return session.run(None, {session.get_inputs()[0].name: inputs})


def step(twin, outputs, labels):
    torch.nn.functional.cross_entropy(outputs, torch.tensor(labels)).backward()
    torch.optim.SGD(twin.parameters(), 0.3).step()


def assert_same_tensors(twin):
    trained, wanted = read_safetensors("w.safetensors")[0], twin.state_dict()
    for name, tensor in trained.items():
        np.testing.assert_allclose(tensor, wanted[name], atol=2e-5, err_msg=name)


def load_start(tool, twin):
    tool.run("export", "model.ini", "--initial", "--output", "start.safetensors")
    tensors = read_safetensors("start.safetensors")[0]
    twin.out.load_state_dict({k: torch.tensor(tensors[f"out.{k}"]) for k in ["weight", "bias"]})
    return tensors


@pytest.mark.parametrize(
    ("family", "pool"), [("bert", "mean"), ("roberta", "first"), ("distilbert", "mean")]
)
def test_an_encoder_answers_and_trains_as_in_transformers(tool, family, pool):
    torch.manual_seed(0)
    whole = FAMILIES[family]()
    whole.save_pretrained("folder")
    Path("folder/tokenizer.json").write_text(json.dumps(byte_tokenizer()))
    twin = torch.nn.ModuleDict(
        {"encoder": whole.base_model.float().eval(), "out": torch.nn.Linear(32, 3)}
    )
    write_ini(
        model="loss=cross batch_size=12",
        encoder=f"backbone=folder pool={pool}",
        out="type=fully_connected unit=3 activation=softmax",
    )
    load_start(tool, twin)
    tokens = [torch.tensor([SPECIAL[START], *text.encode()]) for text, _ in ROWS]
    ids = rnn.pad_sequence(tokens, batch_first=True, padding_value=PAD)
    real = (ids != PAD)[..., None]
    states = twin.encoder(input_ids=ids, attention_mask=ids != PAD).last_hidden_state
    logits = twin.out(states[:, 0] if pool == "first" else (states * real).sum(1) / real.sum(1))
    wanted = logits.softmax(1).detach()

    use = ["model.ini", "--weights", "start.safetensors", "--data", write_intents("t.csv", ROWS)]
    np.testing.assert_allclose(tool.outputs(*use, "--batch-size", 5), wanted, atol=1e-5)
    np.testing.assert_allclose(tool.outputs(*use, "--precision", "int8"), wanted, atol=0.03)
    (exported,) = run_export(tool, ids.int().numpy(), "--initial")
    np.testing.assert_allclose(exported, wanted, atol=1e-5)
    tool.run("train", *use, "--set", "encoder.trainable=true", "--save", "w.safetensors")
    step(twin, logits, [0, 1, 2] * 4)
    assert_same_tensors(twin)
    adapt = ["--set", "encoder.lora=all-linear", "--set", "out.trainable=false", "--epochs", 5]
    losses = [epoch["loss"] for epoch in tool.json("train", "model.ini", "--data", "t.csv", *adapt)]
    assert losses[-1] < losses[0]


def test_recordings_train_as_packed_sequences_do(tool):
    recordings = sorted(gestures(6), key=lambda each: each[1])
    write_ini(
        model="loss=cross batch_size=6",
        both="type=lstm input_shape=1:-1:3 unit=4 bidirectional=true return_sequences=true",
        last="type=gru unit=5",
        out="type=fully_connected unit=3 activation=softmax",
    )
    twin = torch.nn.ModuleDict(
        {
            "both": torch.nn.LSTM(3, 4, bidirectional=True),
            "last": torch.nn.GRU(8, 5),
            "out": torch.nn.Linear(5, 3),
        }
    )
    twin.load_state_dict({k: torch.tensor(v) for k, v in load_start(tool, twin).items()})
    rows = [torch.tensor(x, dtype=torch.float32) for x, _ in recordings]
    logits = twin.out(twin.last(twin.both(rnn.pack_sequence(rows, enforce_sorted=False))[0])[1][0])
    tool.run(
        "train", "model.ini", "--data", write_gestures("g", recordings), "--save", "w.safetensors"
    )
    step(twin, logits, [y for _, y in recordings])
    assert_same_tensors(twin)


def test_an_export_takes_padded_recordings(tool):
    write_ini(
        conv="type=conv2d input_shape=1:-1:3 filters=1 kernel_size=3,1 stride=2,1 bias_initializer=ones",
        attend="type=multi_head_attention input_layers=conv,conv,conv",
        mean="type=reduce_mean axis=2",
    )
    rows = [torch.tensor(x, dtype=torch.float32) for x, _ in gestures(4)]
    padded = rnn.pad_sequence(rows, batch_first=True, padding_value=np.nan)[:, None].numpy()
    np.save("x.npy", padded)
    (exported,) = run_export(tool, padded, "--initial")
    tool.run("export", "model.ini", "--initial", "--output", "w.safetensors")
    wanted = tool.outputs("model.ini", "--weights", "w.safetensors", "--data", "x.npy")
    np.testing.assert_allclose(exported, wanted, atol=1e-5)


def test_an_export_keeps_the_spectrogram_and_the_rejection(tool):
    sounds = np.random.default_rng(0).uniform(-1, 1, (80, 1, 1, 2000)).astype("f4")
    np.savez("s.npz", x_train=sounds[:40], y_train=np.arange(40) % 2, x_test=sounds)
    write_ini(
        model="loss=cross batch_size=8 reject=0.3 save=w.safetensors",
        optimizer="type=sgd learning_rate=0.001",
        mel="type=mel_spectrogram input_shape=2000 bands=12",
        mean="type=reduce_mean axis=2",
        out="type=fully_connected unit=2 activation=softmax",
    )
    tool.run("train", "model.ini", "--data", "s.npz")
    answers = tool.json("predict", "model.ini", "--data", "s.npz")
    outputs, rejected = run_export(tool, sounds)
    np.testing.assert_allclose(outputs, [each["outputs"][0] for each in answers], atol=1e-4)
    assert rejected.any() and list(rejected[:, 0]) == [each["class"] is None for each in answers]
