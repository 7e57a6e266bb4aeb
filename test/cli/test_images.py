"""The levels of PNG and JPEG files as a model gets them, and the memory that decoding takes."""

import io
import os
import re
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import PROGRAM, write_model
from test_arrays import resized, seen

HEIGHT, WIDTH = 11, 13
GREY, RGB, PALETTE, GREY_ALPHA, RGB_ALPHA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGB_ALPHA: 4}
KINDS = [(kind, bits) for kind in (GREY, PALETTE) for bits in (1, 2, 4, 8)]
KINDS += [(GREY, 16), *((kind, bits) for kind in (RGB, GREY_ALPHA, RGB_ALPHA) for bits in (8, 16))]
# The first row and column of each pass of Adam7, and the steps between its rows and columns.
PASSES = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
PASSES += [(1, 0, 2, 1)]


def noise(shape, bits=8):
    return np.random.default_rng(0).integers(0, 2**bits, shape, "u2" if bits == 16 else "u1")


def png(levels, kind, bits, interlaced=False, **chunks):
    """Pillow writes neither interlaced files nor deep colour."""
    data = b""
    for top, left, down, right in PASSES if interlaced else [(0, 0, 1, 1)]:
        for row in levels[top::down, left::right]:
            digits = row.reshape(-1, 1) >> np.arange(bits)[::-1] & 1
            data += b"\0" + np.packbits(digits.astype("u1")).tobytes()
    header = struct.pack(">2I5B", levels.shape[1], levels.shape[0], bits, kind, 0, 0, interlaced)
    file = b"\x89PNG\r\n\x1a\n"
    for name, body in {"IHDR": header, **chunks, "IDAT": zlib.compress(data), "IEND": b""}.items():
        named = name.encode() + body
        file += struct.pack(">I", len(body)) + named + struct.pack(">I", zlib.crc32(named))
    return file


def jpeg(pixels, **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", **options)
    return stream.getvalue()


def orientation_tag(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def as_floats(levels, full=255):
    """From H:W:C to what the model takes."""
    return np.atleast_3d(levels).transpose(2, 0, 1).astype("f4") / np.float32(full)


@pytest.mark.parametrize(("kind", "bits"), KINDS)
@pytest.mark.parametrize("interlaced", [False, True])
def test_png_gives_its_stored_levels_on_white(tool, kind, bits, interlaced):
    stored = noise((HEIGHT, WIDTH, CHANNELS[kind]), bits)
    full = 65535 if bits == 16 else 255
    chunks = {"gAMA": struct.pack(">I", 100000), "sBIT": b"\1" * (CHANNELS[kind] + 2 * (kind == 3))}
    colour = stored.astype(int) * (full // (2**bits - 1))
    clear = None
    if kind == PALETTE:
        palette = noise((2**bits, 4))
        chunks["PLTE"] = palette[:, :3].tobytes()
        colour, opacity = np.split(palette[stored[..., 0]].astype(int), [3], 2)
        clear = palette[:, 3].tobytes()
    elif kind in (GREY, RGB):
        opacity = full * (stored != stored[0, 0]).any(2, keepdims=True)
        clear = stored[0, 0].astype(">u2").tobytes()
    else:
        colour, opacity = colour[..., :-1], colour[..., -1:]
    blend = np.rint(full - (full - colour) * opacity / full)
    cases = [({}, colour), ({"tRNS": clear}, blend)] if clear else [({}, blend)]
    for more, expected in cases:
        Path("a.png").write_bytes(png(stored, kind, bits, interlaced, **chunks, **more))
        found = seen(tool, f"{colour.shape[2]}:{HEIGHT}:{WIDTH}", "a.png")[0]
        np.testing.assert_array_equal(found, as_floats(expected, full))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_pillows(tool, mode):
    Image.fromarray(noise((HEIGHT, WIDTH, 4))).convert(mode).save("a.png")
    white = Image.new("RGBA", (WIDTH, HEIGHT), "white")
    expected = Image.alpha_composite(white, Image.open("a.png").convert("RGBA")).convert("RGB")
    found = seen(tool, f"3:{HEIGHT}:{WIDTH}", "a.png")[0]
    np.testing.assert_array_equal(found, as_floats(np.array(expected)))


def test_a_deep_image_in_a_folder_changes_no_other(tool):
    os.mkdir("mixed")
    Image.fromarray(noise((HEIGHT, WIDTH, 3))).save("mixed/a.png")
    alone = seen(tool, "1:5:4", "mixed")
    deep = noise((HEIGHT, WIDTH, 1), 16) >> 6
    Path("mixed/b.png").write_bytes(png(deep, GREY, 16))
    found = seen(tool, "1:5:4", "mixed")
    assert found[0].tobytes() == alone.tobytes()
    np.testing.assert_allclose(found[1, 0], resized(deep[..., 0], 5, 4) / 65535, rtol=1e-5)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("shape", ["3:9:7", "1:8:30", "3:50:1"])
def test_resizing_row_by_row_has_the_bits_of_resizing_whole(tool, orientation, shape):
    options = {"exif": orientation_tag(orientation), "progressive": orientation % 2}
    Path("a.jpg").write_bytes(jpeg(noise((37, 45, 3)), **options))
    np.save("whole.npy", np.array(ImageOps.exif_transpose(Image.open("a.jpg")), "f4")[None])
    expected = np.rint(seen(tool, shape, "whole.npy", "resize = true")) / np.float32(255)
    np.testing.assert_array_equal(seen(tool, shape, "a.jpg"), expected)


@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_may_have_stray_bytes_between_segments_but_not_in_pixels(tool, progressive):
    good = jpeg(noise((40, 48, 3)), progressive=progressive)
    stray = good.replace(b"\xff\xda", b"\0stray\xff\xda", 1).replace(b"\xff\xdb", b"\0\xff\xdb", 1)
    last_scan = stray.rindex(b"\xff\xda")
    Path("a.jpg").write_bytes(stray[:last_scan] + b"stray" + stray[last_scan:])
    expected = as_floats(np.array(Image.open("a.jpg")))
    np.testing.assert_array_equal(seen(tool, "3:40:48", "a.jpg")[0], expected)
    for damaged in [good[:-100], good[:-100] + good[-2:], good[:-100] + b"\xff\xd3" + good[-98:]]:
        Path("a.jpg").write_bytes(damaged)
        assert "a.jpg: the JPEG is cut short" in tool.error("predict", "see.ini", "--data", "a.jpg")


def test_bytes_left_over_from_a_scan_are_damage(tool):
    good = jpeg(noise((40, 48)), progressive=True)
    first_scan_end = good.index(b"\xff\xc4", good.index(b"\xff\xda"))
    Path("a.jpg").write_bytes(good[:first_scan_end] + b"x" * 40 + good[first_scan_end:])
    assert "extraneous" in tool.error("train", write_model("1:4:4"), *with_label("a.jpg"))


def with_label(path):
    np.save("y.npy", [0])
    return ["--data", path, "--labels", "y.npy"]


def test_a_class_folder_in_latin_1_is_refused_by_name(tool):
    for name in [b"tea", b"caf\xe9"]:
        os.makedirs(b"drinks/" + name)
        Image.new("L", (2, 2)).save(os.fsdecode(b"drinks/" + name + b"/a.png"))
    message = tool.error("train", write_model("1:2:2"), "--data", "drinks")
    assert "drinks/caf" in message and "not UTF-8" in message


def test_images_are_counted_before_they_are_decoded(tool):
    os.mkdir("two")
    for name in "ab":
        Path(f"two/{name}.jpg").write_bytes(jpeg(noise((40, 48)))[:-100])
    assert "it has 1 samples" in tool.error("train", write_model("1:4:4"), *with_label("two"))


def peak_kib(data):
    """The tool's peak resident size, read while it waits for its output to be taken."""
    command = [PROGRAM, "predict", "see.ini", "--threads", "1", "--data", data]
    with subprocess.Popen(command, stdout=subprocess.PIPE, pipesize=4096) as process:
        process.stdout.read(1)
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.communicate()
    assert process.returncode == 0
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1])


@pytest.mark.skipif(bool(os.environ.get("NNTRAINER_SANITIZED")), reason="sanitisers take memory")
def test_a_photo_of_12_megapixels_takes_a_few_mib(tool):
    photo = Image.fromarray(noise((30, 40, 3))).resize((4000, 3000))
    photo.save("photo.png", compress_level=0)
    turned = jpeg(np.array(photo), exif=orientation_tag(6))
    notes = (b"\xff\xe1\xff\xff" + bytes(65533)) * 200
    Path("photo.jpg").write_bytes(turned[:2] + notes + turned[2:])
    Image.new("RGB", (4, 4)).save("dot.png")
    seen(tool, "3:224:224", "dot.png")
    least = peak_kib("dot.png")
    # Its pixels take 34 MiB, and the JPEG's notes 12 MiB.
    assert peak_kib("photo.png") - least < 2048
    assert peak_kib("photo.jpg") - least < 2048
