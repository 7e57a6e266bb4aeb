"""Texts for an encoder, in each form that they come in. test/peer compares the encoder's maths."""

import json
from pathlib import Path

import numpy as np
import pytest
from recorded import intents, write_encoder, write_intents, write_table
from support import read_safetensors, write_ini

ROWS = intents()
USE = ["model.ini", "--delta", "d.safetensors"]


@pytest.fixture
def learn(tool):
    write_ini(
        model="loss=cross epochs=40 batch_size=8",
        optimizer="type=adam learning_rate=0.05",
        encoder=f"backbone={write_encoder('bert')} pool=mean",
        out="type=fully_connected unit=3 activation=softmax",
    )

    def train(data, *options):
        tool.run("train", "model.ini", "--data", data, "--save-delta", "d.safetensors", *options)
        return read_safetensors("d.safetensors")[0]["out.weight"]

    return train


def lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


FORMS = {
    "a.jsonl": lines(
        {"id": k, "text": text, "intent": name} for k, (text, name) in enumerate(ROWS)
    ),
    "b.json": json.dumps([{"label": name, "said": text} for text, name in ROWS], indent=2),
    "c.tsv": "".join(f"{name}\t{text}\n" for text, name in ROWS),
    "d.csv": "Class;Utterance\r\n" + "".join(f"{name};{text}\r\n" for text, name in ROWS),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_head(learn, name):
    wanted = learn(write_intents("clean.csv", ROWS))
    Path(name).write_text(FORMS[name])
    np.testing.assert_array_equal(learn(name), wanted)


def test_answers_keep_their_order_whatever_the_lengths(tool, learn):
    learn(write_intents("intents.csv", ROWS))
    answers = tool.json("predict", *USE, "--data", "intents.csv")
    assert [each["class"] for each in answers] == [name for _, name in ROWS]
    Path("lines.txt").write_text("".join(text + "\n" for text, _ in ROWS))
    for name in ["lines.txt", "intents.csv"]:
        with Path(name).open() as file:
            tool.run("predict", *USE, "--batch-size", 1, "--output", "alone.npy", stdin=file)
        np.testing.assert_allclose(
            np.load("alone.npy"), [a["outputs"][0] for a in answers], atol=1e-5
        )


def test_the_spelling_of_the_padding_token_is_text(tool, learn):
    learn(write_intents("intents.csv", ROWS))
    Path("lines.txt").write_text("wake me\nwake me<|end|>\n")
    first, second = tool.outputs(*USE, "--data", "lines.txt")
    assert np.abs(first - second).max() > 0


def test_long_texts_are_cut(tool, learn):
    wanted = learn(write_intents("cut.csv", [*ROWS, ("x" * 63, "alarm")]))
    np.testing.assert_array_equal(
        learn(write_intents("long.csv", [*ROWS, ("x" * 999, "alarm")])), wanted
    )
    train = ["train", "model.ini", "--data", "long.csv", "--too-long", "error"]
    assert "row 38, column 1 (text): the text has more tokens than the 64" in tool.error(*train)


def test_the_label_is_not_guessed(tool, learn):
    wanted = learn(write_intents("one.csv", ROWS))
    rows = [[text, name, "phone"] for text, name in ROWS]
    named = write_table("named.tsv", [["text", "intent", "device"], *rows], "\t")
    np.testing.assert_array_equal(learn(named), wanted)
    unnamed = write_table("unnamed.tsv", rows, "\t")
    assert "could both be the label" in tool.error("train", "model.ini", "--data", unnamed)


def test_two_texts_need_text_column(tool, learn):
    rows = [["question", "answer", "intent"], *([text, f"{text} ok", name] for text, name in ROWS)]
    data = write_table("two.tsv", rows, "\t")
    assert "name it with text_column" in tool.error("train", "model.ini", "--data", data)
    chosen = learn(data, "--set", "train_set.text_column=question")
    np.testing.assert_array_equal(chosen, learn(write_intents("one.csv", ROWS)))


@pytest.mark.usefixtures("learn")
def test_faults_of_the_folder_are_named(tool):
    assert "pool = mean" in tool.error("check", "bert")
    assert "names no matrix" in tool.error("check", "model.ini", "--set", "encoder.lora=q_proj")
    config = json.loads(Path("bert/config.json").read_text())
    for change, cause in [
        ({"model_type": "mpnet"}, "mpnet is no text encoder that is supported"),
        ({"num_hidden_layers": 2}, "encoder.layer.1.attention.self.query.weight is missing"),
        ({"num_hidden_layers": 10**6}, "limit of 256"),
        ({"position_embedding_type": "relative_key"}, "absolute positions"),
    ]:
        Path("bert/config.json").write_text(json.dumps(config | change))
        assert cause in tool.error("check", "model.ini")
