import logging
import signal
import threading
import tracemalloc

import numpy as np
import pytest
from models import INI, make_model, make_samples

import nntrainer


def test_trains_saves_loads_and_predicts(tmp_path):
    (tmp_path / "model.ini").write_text(INI)
    model = nntrainer.Model(tmp_path / "model.ini", {"epochs": 5})
    x, y = make_samples(100, seed=1)
    history = model.fit(*make_samples(300), valid=(x, y))
    assert [end.epoch for end in history] == [1, 2, 3, 4, 5]
    score = model.evaluate(x, y)
    assert (score.samples, score.accuracy) == (100, history[-1].valid_accuracy)
    assert score.accuracy > 0.95

    model.save(tmp_path / "w.safetensors")
    with make_model() as fresh:
        fresh.load(tmp_path / "w.safetensors")
        output = fresh.predict(x)
        assert "batch_normalization" in fresh.summary()
    assert output.shape == (100, 3)
    assert np.mean(output.argmax(1) == y) == score.accuracy
    assert -np.log(output[np.arange(100), y]).mean() == pytest.approx(score.loss, rel=1e-5)


def test_tensors_have_pytorchs_names_and_layouts():
    model = make_model()
    random = np.random.default_rng(2)
    w = {name: random.uniform(0.1, 0.5, shape) for name, shape in model.tensors.items()}
    model.set_tensors(w)
    x, _ = make_samples(7)
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 3), axis=(2, 3))
    h = np.einsum("nchwij,fcij->nhwf", windows, w["conv.weight"]) + w["conv.bias"]
    h = (h - w["norm.running_mean"]) / np.sqrt(w["norm.running_var"] + 0.001)
    h = (h * w["norm.weight"] + w["norm.bias"]).transpose(0, 3, 1, 2).reshape(7, -1)
    odds = np.exp(h @ w["head.weight"].T + w["head.bias"])
    np.testing.assert_allclose(model.predict(x), odds / odds.sum(1, keepdims=True), atol=1e-5)
    for name, values in model.get_tensors().items():
        np.testing.assert_array_equal(values, w[name].astype(np.float32))
    assert (model.inputs, model.labels) == ({"conv": (2, 4, 3)}, {"head": (1, 1, 3)})


def test_any_order_and_type_of_array_gives_the_same_result():
    model = make_model()
    x = np.random.default_rng(3).integers(2, size=(9, 2, 4, 3))
    expected = model.predict(x.astype(np.float32))
    forms = [x.astype(kind) for kind in (np.float64, np.float16, np.int16, np.uint64, bool, ">f4")]
    forms += [x.tolist(), np.asfortranarray(x), x.repeat(2, 0)[::2], x.reshape(9, -1), (x,)]
    forms += [x.transpose(0, 2, 3, 1), (255 * x).astype(np.uint8)]
    for form in forms:
        np.testing.assert_array_equal(model.predict(form), expected)


def test_samples_are_read_in_place():
    model = make_model()
    x, y = make_samples(20_000)
    tracemalloc.start()
    model.evaluate(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes / 2


def test_several_inputs_and_outputs():
    model = nntrainer.Model.from_string(
        "[model]\ninput_layers=a,b\n[a]\ntype=input\ninput_shape=2\n[b]\ntype=input\n"
        "input_shape=2\n[d]\ntype=subtract\ninput_layers=a,b\n[p]\ntype=multiply\ninput_layers=a,b"
    )
    a, b = np.array([[5, 7]]), np.array([[2, 3]])
    assert [y.tolist() for y in model.predict_all((a, b))] == [[[3, 4]], [[10, 21]]]
    with pytest.raises(nntrainer.Error, match="predict_all"):
        model.predict((a, b))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda m, x, y: m.fit(x, y[:-1]), "label 0"),
        (lambda m, x, y: m.fit(x), "labels"),
        (lambda m, x, y: m.fit(y=y), "without inputs"),
        (lambda m, x, y: m.fit(x, y + 1), "3"),
        (lambda m, x, y: m.fit(x[:0], y[:0]), "0 samples"),
        (lambda m, x, y: m.fit(x * np.nan, y), "not finite"),
        (lambda m, x, y: m.fit(x, y, epoch=2), "did you mean epochs"),
        (lambda m, x, y: m.train_step(x, y.astype(complex)), "real numbers"),
        (lambda m, x, y: m.predict(x.transpose(0, 3, 2, 1)), "2:4:3"),
        (lambda m, x, y: m.predict(1.0), "axis 0"),
        (lambda m, x, y: m.load("missing.bin"), "missing.bin"),
        (lambda m, x, y: m.set("head.unit", 4), "head"),
        (lambda m, x, y: m.get_tensors("head.bais"), "head.bias"),
        (lambda m, x, y: m.set_tensors({"head.bias": [1, 2, 3], "x": 1}), "no tensor x"),
        (lambda m, x, y: m.set_tensors({"head.weight": np.ones((15, 3))}), "shape"),
        (lambda m, x, y: m.set_tensors({"head.bias": [1] * 3, "conv.bias": [np.inf] * 5}), "fin"),
    ],
)
def test_misuse_raises_with_the_cause_and_changes_nothing(misuse, message):
    model = make_model({"batch_size": 32})
    before = model.get_tensors()
    with pytest.raises(nntrainer.Error, match=message):
        misuse(model, *make_samples(20))
    np.testing.assert_equal(model.get_tensors(), before)


def test_a_new_class_travels_in_a_delta_and_in_onnx(tmp_path):
    frozen = {"conv.trainable": False, "norm.trainable": False}
    model = make_model(frozen)
    x, y = make_samples(40)
    model.add_class("other")
    model.fit(x, y + 1)
    model.save_delta(tmp_path / "delta.safetensors")
    model.export_onnx(tmp_path / "model.onnx")

    fresh = make_model(frozen)
    fresh.load(tmp_path / "delta.safetensors")
    assert fresh.class_names == ["0", "1", "2", "other"]
    np.testing.assert_array_equal(fresh.predict(x), model.predict(x))
    exported = nntrainer.Model(tmp_path / "model.onnx")
    np.testing.assert_allclose(exported.predict(x), model.predict(x), atol=1e-6)


def test_a_closed_model_refuses_calls():
    model = make_model()
    model.close()
    model.close()
    with pytest.raises(nntrainer.Error, match="closed"):
        model.predict(make_samples(1)[0])


def test_a_callback_or_ctrl_c_ends_the_run_and_a_checkpoint_resumes_it(tmp_path, request):
    # A background job starts with SIGINT ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    samples = make_samples(100)
    whole = make_model()
    whole.fit(*samples, epochs=3)
    settings = {"epochs": 3, "checkpoint": tmp_path / "run.ckpt"}
    with pytest.raises(ZeroDivisionError):
        make_model(settings).fit(*samples, on_progress=lambda now: 1 / (now.step - 2))
    with pytest.raises(KeyboardInterrupt):
        make_model(settings).fit(*samples, on_progress=lambda _: signal.raise_signal(signal.SIGINT))
    resumed, steps = make_model(settings), []
    resumed.fit(*samples, on_progress=lambda now: steps.append(now.step))
    assert steps[0] == 4
    np.testing.assert_equal(resumed.get_tensors(), whole.get_tensors())


def test_another_thread_cancels():
    model, started = make_model(), threading.Event()
    stopper = threading.Thread(target=lambda: started.wait() and model.cancel())
    stopper.start()
    history = model.fit(*make_samples(50), epochs=10**9, on_progress=lambda _: started.set())
    stopper.join()
    assert model.epoch == len(history) < 10**9


def test_warnings_go_to_logging(caplog, tmp_path):
    model = make_model({"save": tmp_path / "w.safetensors"})
    model.fit(*make_samples(50))
    with caplog.at_level(logging.WARNING, "nntrainer"):
        model.fit(*make_samples(50), on_progress=lambda _: model.cancel())
    assert "stays as it was" in caplog.text
