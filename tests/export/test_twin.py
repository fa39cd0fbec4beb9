"""The float32 copy that is converted answers as the user's model does."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from support import bounds, chip

import sarnets
from sarnets import SarnetsError
from sarnets.export import checks, export, graph
from sarnets.runtime.card import card_of
from sarnets.runtime.decoding import named_outputs

IMAGE, CORNERS = chip()
BATCH = IMAGE[None, ..., None].astype("float32")


@pytest.fixture(scope="module")
def nano():
    return sarnets.build(weights="ssdd")


class Gain(layers.Layer):
    """Its config does not hold its gain."""

    gain = 1.0

    def call(self, image):
        return image * self.gain


def dimming(**settings):
    layer = Gain(**settings)
    layer.gain = 0.2
    return layer


def adapted():
    """As in `keras.applications`' EfficientNets."""
    layer = layers.Normalization()
    layer.adapt(np.linspace(0, 8, 64, dtype="float32").reshape(1, 8, 8, 1))
    return layer


def behind(first, model, structure=lambda image: image):
    image = keras.Input((None, None, 1), name="image")
    return keras.Model(structure(image), model(first(image)))


@pytest.mark.parametrize(
    ("first", "structure"),
    [
        (adapted, lambda image: image),
        (dimming, lambda image: [image]),
        (lambda: layers.Lambda(lambda image: image / 2), lambda image: {"image": image}),
        (lambda: layers.RandomContrast(0.5), lambda image: image),
    ],
    ids=["statistics", "a custom layer and a list", "a lambda and a dict", "augmentation"],
)
def test_what_is_converted_is_the_users_model_at_inference(nano, first, structure):
    model = behind(first(), nano, structure)
    source = graph.Source(graph.portable(model), card_of(model), None, "float32", IMAGE[None])
    given = source.module().named(BATCH)
    for name, wanted in named_outputs(source.card, model(structure(BATCH), training=False)).items():
        assert np.allclose(given[name], wanted, atol=1e-4)


def test_a_copy_that_answers_otherwise_is_refused(nano, tmp_path):
    with pytest.raises(SarnetsError, match="other outputs once it is copied"):
        export(behind(dimming(dtype="mixed_float16"), nano), tmp_path / "a.tflite")


def test_rounding_in_bfloat16_is_no_other_answer(request):
    request.addfinalizer(lambda: keras.mixed_precision.set_global_policy("float32"))
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    model = sarnets.build(weights="ssdd")
    twin = graph.portable(model)
    checks.check_twin(model, twin, IMAGE)
    assert {layer.compute_dtype for layer in twin.layers[1:]} == {"float32"}


def test_an_endless_data_set_calibrates_int8_and_checks_it(nano, tmp_path, monkeypatch):
    monkeypatch.setattr("sarnets.export.run._EXAMPLES", 10)
    objects = {"bbox": (bounds(CORNERS) / (IMAGE.shape[::-1] * 2))[:, [1, 0, 3, 2]], "label": [0, 0]}
    examples = tf.data.Dataset.from_tensors({"image": IMAGE, "objects": objects}).repeat()
    report = export(nano, tmp_path / "a.tflite", precision="int8", data=examples, input_size=160)
    assert report.exported_ap["ap50"] > 50
