import json
from pathlib import Path

import numpy as np
import pytest

import nntrainer

BASE = Path(__file__).resolve().parents[2] / "test/data/language"


@pytest.fixture
def chats(tmp_path):
    path = tmp_path / "chats.jsonl"
    path.write_text(json.dumps({"prompt": "Key?", "completion": "Töpfe"}))
    return path


def learner(chats):
    return nntrainer.Model(
        BASE, {"train_set.path": chats, "optimizer.learning_rate": 0.02, "max_tokens": 9}
    )


def test_it_learns_answers_and_exports(chats, tmp_path):
    model = learner(chats)
    assert model.fit(epochs=40)[-1].tokens > 0
    assert model.generate([{"role": "user", "content": "Key?"}]) == "Töpfe"
    assert model.generate("Key?", on_token=lambda _token, text: text != "p") == "Töp"
    model.export(tmp_path / "m.gguf", quantized_bits=8)
    assert nntrainer.Model(tmp_path / "m.gguf").generate("Key?", stop=["x", "fe"]) == "Töp"
    with pytest.raises(ZeroDivisionError):
        model.generate("Key?", on_token=lambda *_: 1 / 0)
    with pytest.raises(nntrainer.Error, match="use generate"):
        model.predict(np.zeros((1, 3), np.int32))


def test_arrays_of_tokens_train_as_their_file_does(chats):
    from_file, from_arrays = learner(chats), learner(chats)
    ((tokens, labels),) = from_file.tokenize(chats)
    assert bytes(labels[labels >= 0][:-1].tolist()).decode() == "Töpfe"
    score = from_arrays.evaluate(tokens[None], labels[None])
    assert (
        from_file.fit()[0].loss
        == from_arrays.train_step(tokens[None], labels[None])
        == pytest.approx(np.log(score.perplexity))
    )
    names = from_file.trained_tensors
    np.testing.assert_equal(from_file.get_tensors(*names), from_arrays.get_tensors(*names))


def test_a_federated_client_exchanges_only_adapters(chats):
    flower = pytest.importorskip("nntrainer.flower")
    device, server = learner(chats), learner(chats)
    sent, samples, _ = flower.Client(device, None, epochs=40).fit(flower.get_parameters(server), {})
    assert samples == 1 and len(sent) == 2 * 7 * 2
    assert server.generate("Key?") != "Töpfe"
    flower.set_parameters(server, sent)
    assert server.generate("Key?") == "Töpfe"
