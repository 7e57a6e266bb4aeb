"""Audio files, the spectrogram and augmentation."""

import ctypes
from pathlib import Path

import numpy as np
import pytest
from recorded import TONES, tone, write_commands, write_wav
from support import read_safetensors, write_ini


def heard(tool, data, samples=4000):
    write_ini(train_set="sample_rate=8000", x=f"type=input input_shape={samples}")
    return tool.outputs("model.ini", "--data", data)[0]


def write_flac(path, sound, rate):
    library = ctypes.CDLL("libsndfile.so.1")
    library.sf_open.restype = ctypes.c_void_p
    flac_of_24_bits = 0x170003
    info = (ctypes.c_int * 8)(0, 0, rate, 1, flac_of_24_bits)
    file = ctypes.c_void_p(library.sf_open(path.encode(), 0x20, info))
    library.sf_write_double(file, sound.ctypes, ctypes.c_int64(len(sound)))
    library.sf_close(file)
    return path


@pytest.mark.parametrize(
    ("rate", "depth", "channels"),
    [(8000, 1, 1), (8000, 2, 2), (44100, 2, 1), (48000, 3, 6), (6000, 4, 1)],
)
def test_any_rate_depth_and_channel_count(tool, rate, depth, channels):
    gains = np.linspace(0.5, 1.5, channels) if channels > 1 else [1]
    # What lies above half the model's rate must not fold back.
    sound = tone(700, rate, 0.4) + (tone(7000, rate, 0.4) / 4 if rate > 16000 else 0)
    write_wav("a.wav", np.outer(sound, gains), rate, depth)
    wanted = np.r_[tone(700, 8000, 0.4), np.zeros(800)]
    rounding = 2.0 ** (-8 * depth) + (1e-3 if rate != 8000 else 1e-7)
    np.testing.assert_allclose(heard(tool, "a.wav"), wanted, atol=rounding)
    np.testing.assert_allclose(heard(tool, "a.wav", 1500), wanted[:1500], atol=rounding)


def test_flac_and_damaged_files(tool):
    sound = tone(700, 8000, 0.5)
    np.testing.assert_allclose(heard(tool, write_flac("a.flac", sound, 8000)), sound, atol=1e-6)
    data = Path("a.flac").read_bytes()
    Path("holed.flac").write_bytes(data[:500] + bytes(50) + data[550:])
    Path("text.wav").write_text("no sound")
    write_wav("slow.wav", sound, 10)
    for name in ["holed.flac", "text.wav", "slow.wav"]:
        assert f"{name}: " in tool.error("predict", "model.ini", "--data", name)
    write_ini(x="type=input input_shape=4000")
    assert "need a mel_spectrogram layer" in tool.error("predict", "model.ini", "--data", "a.flac")


@pytest.mark.parametrize(
    ("window", "size", "hop"), [(256, 256, 80), (200, 200, 7), (221, 240, 300)]
)
def test_the_spectrogram_equals_a_reference_in_double_precision(tool, window, size, hop):
    sounds = np.random.default_rng(0).uniform(-1, 1, (3, 2000)).astype("f4")
    sounds[1, 900:] = 0
    np.save("x.npy", sounds)
    write_ini(
        mel=f"type=mel_spectrogram input_shape=2000 sample_rate=8000 window={window} hop={hop} bands=20"
    )
    frames = np.lib.stride_tricks.sliding_window_view(sounds, window, 1)[:, ::hop]
    power = np.abs(np.fft.rfft(frames * np.hanning(window + 1)[:-1], size)) ** 2
    edges = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + 4000 / 700), 22) / 2595) - 1)
    hertz = np.fft.rfftfreq(size, 1 / 8000)
    filters = np.stack([np.interp(hertz, edges[k : k + 3], [0, 1, 0]) for k in range(20)], 1)
    wanted = np.log(power @ filters + 1e-6)[:, None]
    np.testing.assert_allclose(tool.outputs("model.ini", "--data", "x.npy"), wanted, atol=1e-4)


@pytest.mark.parametrize("before", ["type=input", "type=preprocess_noise"])
def test_a_folder_of_sounds_trains_and_its_export_takes_them(tool, before):
    write_ini(
        model="loss=cross epochs=20 batch_size=8 save=w.safetensors",
        optimizer="type=adam learning_rate=0.01",
        x=f"{before} input_shape=8000",
        mel="type=mel_spectrogram sample_rate=8000 bands=16",
        shift="type=preprocess_time_shift",
        mask="type=preprocess_mask",
        mean="type=reduce_mean axis=2",
        out="type=fully_connected unit=3 activation=softmax",
    )
    notes = tool.run("train", "model.ini", "--data", write_commands("commands")).stderr
    assert ("features once" in notes) == (before == "type=input")
    tool.run("export", "model.ini", "--output", "m.onnx")
    for model in ["model.ini", "m.onnx"]:
        answers = tool.json("predict", model, "--data", "commands")
        assert [a["class"] for a in answers] == [name for name in TONES for _ in range(8)]


def augmented(tool, layer, sample, seed):
    """What a layer gives in training: one step of this model copies it into the weights."""
    np.save("x.npy", sample[None])
    np.save("y.npy", [[1.0]])
    write_ini(
        model=f"loss=mse seed={seed}",
        optimizer="type=sgd learning_rate=0.5",
        layer=f"{layer} input_shape={':'.join(map(str, sample.shape))} flatten=true",
        out="type=fully_connected unit=1 weight_initializer=zeros",
    )
    tool.run(
        "train", "model.ini", "--data", "x.npy", "--labels", "y.npy", "--save", "w.safetensors"
    )
    answer = tool.outputs("model.ini", "--weights", "w.safetensors", "--data", "x.npy")
    result = read_safetensors("w.safetensors")[0]["out.weight"].reshape(sample.shape)
    assert answer == pytest.approx(
        1 + (result * sample).sum(), rel=1e-4
    )  # inference changes nothing
    return result


@pytest.mark.parametrize("seed", range(3))
def test_augmentations_do_what_they_say(tool, seed):
    sound = np.arange(1.0, 101).reshape(1, 1, 100)
    moved = augmented(tool, "type=preprocess_time_shift shift=0.3", sound, seed).ravel()
    kept = np.trim_zeros(moved)
    assert (
        70 <= len(kept) < 100 and (np.diff(kept) == 1).all() and (kept[0] == 1 or kept[-1] == 100)
    )

    noise = augmented(tool, "type=preprocess_noise deviation=2", np.ones((1, 1, 4000)), seed) - 1
    assert abs(noise.mean()) < 0.15 and noise.std() == pytest.approx(2, rel=0.05)

    ramp = np.arange(600.0).reshape(1, 30, 20)
    changed = augmented(tool, "type=preprocess_mask time=0.4 bands=0.4", ramp, seed)[0]
    masked = np.isclose(changed, ramp.mean())
    rows, columns = masked.all(1), masked.all(0)
    assert masked.any() and rows.sum() <= 12 and columns.sum() <= 8
    np.testing.assert_array_equal(
        changed, np.where(rows[:, None] | columns, changed[masked][0], ramp[0])
    )

    # Bilinear scaling of a plane gives a plane, whose slopes are the crop's shares.
    crop = augmented(tool, "type=preprocess_crop scale=0.3", ramp, seed)[0, 2:-2, 2:-2]
    height, width = np.diff(crop, axis=0) / 20, np.diff(crop, axis=1)
    assert max(np.ptp(height), np.ptp(width)) < 1e-3 and 0.29 < height.mean() * width.mean() < 1

    photo = np.random.default_rng(0).random((3, 5, 5))
    colours = augmented(tool, "type=preprocess_color", photo, seed)
    scaled = augmented(tool, "type=preprocess_color", (photo - 0.4) / 0.2, seed)
    np.testing.assert_allclose(scaled, (colours - 0.4) / 0.2, atol=1e-5)
    assert 0 < np.abs(colours - photo).max() < 0.35
