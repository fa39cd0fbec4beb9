import re

import numpy as np
import pytest
from support import assert_found, sea_with, write

import sarnets
from sarnets import Detector, SarnetsError
from sarnets.runtime import catalog

SHIPPED = catalog.shipped("sarnet_nano", ".tflite").read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.tflite", SHIPPED[:5000], "not a readable model"),
        ("empty.tflite", b"", "not a readable model"),
        ("foreign.tflite", SHIPPED.replace(b"sarnets_card", b"another_name"), "no sarnets card"),
        ("newer.tflite", re.sub(rb'(?<="format_version": )\d', b"9", SHIPPED), "upgrade sarnets"),
        ("text.onnx", b"hello", "not a readable model"),
        ("text.keras", b"hello", "not a readable .keras"),
        ("weights.pt", b"hello", "a model is a .tflite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_model_file_is_named_with_the_cause(tmp_path, name, content, cause):
    with pytest.raises(SarnetsError, match=f"{name}: .*{cause}"):
        Detector(write(tmp_path / name, content))


@pytest.mark.parametrize(
    ("model", "cause"), [("yolov2", "sarnets train yolov2"), ("yolo", "choose from"), ("gone.tflite", "no such model")]
)
def test_a_model_that_is_not_there_says_what_to_do(model, cause):
    with pytest.raises(SarnetsError, match=cause):
        Detector(model)


def test_a_delegate_that_does_not_load_is_an_error():
    with pytest.raises(SarnetsError, match=r"delegate libnone.so did not load"):
        Detector(delegate="libnone.so")


def test_several_images_give_what_each_gives_alone(detector):
    images = np.random.default_rng(0).integers(256, size=(3, 64, 96), dtype=np.uint8)
    runner = detector.runner
    for name, together in runner.run_many(images, 1).items():
        assert np.array_equal(together, np.concatenate([runner.run(image, 1)[name] for image in images]))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["keras", "onnx"])
def test_windows_in_batches_as_on_a_gpu_give_the_same_ships(kind, tmp_path):
    from sarnets.export import export

    model, places = sarnets.build("sarnet_nano", weights="ssdd"), [(100, 100, 30, 20), (400, 300, 24, 90)]
    detector = Detector(model if kind == "keras" else export(model, tmp_path / "a.onnx").path, window_px=256)
    runner, counts = detector.runner, []
    infer, runner.takes_batches = runner.infer, False
    runner.infer = lambda images, threads: counts.append(len(images)) or infer(images, threads)
    one_by_one = detector(sea_with((512, 512), places), pixel_size_m=10)
    assert max(counts) == 1
    runner.takes_batches = True
    batched = detector(sea_with((512, 512), places), pixel_size_m=10)
    assert max(counts) > 1
    assert_found(batched, places)
    assert np.allclose(batched.xyxy, one_by_one.xyxy, atol=0.01)
