"""Python's own forms of samples, and an application's calls. test/scenarios has the jobs."""

import os
import threading

import numpy as np
import pytest
from models import make_model, make_samples

import nntrainer

STEPS = """
[model]
loss = cross
[optimizer]
type = sgd
learning_rate = 0.1
[steps]
type = gru
input_shape = 1:-1:2
unit = 4
[out]
type = fully_connected
unit = 2
activation = softmax
"""


def test_names_come_in_any_container():
    x, y = make_samples(30)
    numbered = make_model()
    numbered.fit(x, y)
    names = np.array(["ant", "bee", "cat"])[y]
    for given in (names, names.tolist(), names.astype(object), names[:, None]):
        model = make_model()
        model.fit(x, given)
        answers = model.answer(x)
        np.testing.assert_equal(answers.outputs, [numbered.predict(x)])
        assert answers.classes == [model.class_names[k] for k in answers.outputs[0].argmax(1)]
        confusion = model.evaluate(x, given).confusion
        pairs = list(zip(names, answers.classes, strict=True))
        assert confusion == {pair: pairs.count(pair) for pair in pairs}


def test_a_ragged_list_is_sequences_that_do_not_see_each_other():
    model = nntrainer.Model.from_string(STEPS)
    each = [np.random.default_rng(n).normal(size=(n, 2)) for n in (5, 1, 9)]
    model.fit(each, ["no", "yes", "no"])
    alone = [model.predict(one[None])[0] for one in each]
    for given in (each, [one.tolist() for one in each], nntrainer.Sequences(each)):
        np.testing.assert_allclose(model.predict(given), alone, atol=1e-6)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([], [], "0 samples"),
        ([np.zeros((3, 2)), np.zeros((4, 3))], [0, 1], "sample 2"),
        ([np.zeros((3, 2)), np.zeros((0, 2))], [0, 1], "empty"),
        ([np.zeros((3, 2)), np.zeros((4, 2))], ["a"], "label 0"),
        ([np.zeros((3, 2)), np.zeros((4, 2))], ["a", None], "name is empty"),
        ([np.zeros((3, 2)), np.zeros((4, 2))], ["a", "b\0"], "NUL"),
        (nntrainer.Sound(np.zeros((2, 800)), 8000), [0], "frames along axis 0"),
        (nntrainer.Sound(np.zeros(800, np.int32), 8000), [0], "int16 or floats"),
        ("missing.csv", None, "missing.csv"),
    ],
)
def test_bad_samples_name_their_cause(x, y, cause):
    with pytest.raises(nntrainer.Error, match=cause):
        nntrainer.Model.from_string(STEPS).fit(x, y)


def test_weights_come_from_bytes(tmp_path):
    model, other = make_model(), make_model({"seed": 5})
    model.save(path := tmp_path / "w.safetensors")
    with nntrainer.attached("nowhere/w.safetensors", b"ab" + path.read_bytes(), offset=2) as name:
        other.load(name)
    np.testing.assert_equal(other.get_tensors(), model.get_tensors())
    with pytest.raises(nntrainer.Error, match="nowhere"):
        other.load(name)


def test_a_paused_run_waits_and_ends_as_an_unbroken_one():
    samples, whole, model = make_samples(50), make_model(), make_model()
    whole.fit(*samples, epochs=2)
    model.pause()
    steps = []
    options = {"epochs": 2, "on_progress": steps.append}
    thread = threading.Thread(target=model.fit, args=samples, kwargs=options)
    thread.start()
    thread.join(0.05)
    assert thread.is_alive() and not steps
    model.resume()
    thread.join()
    model.release_memory()
    np.testing.assert_equal(model.predict(samples[0]), whole.predict(samples[0]))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_goes_on_with_the_model():
    model, (x, _) = make_model({"threads": 2}), make_samples(500)
    expected = model.predict(x)
    if (child := os.fork()) == 0:
        os._exit(0 if np.array_equal(model.predict(x), expected) else 1)
    assert os.waitpid(child, 0)[1] == 0
