"""What every target converts: the network as a TensorFlow function with named raw outputs, and its decoding."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from sarnets.core.boxes import Tensor
from sarnets.core.errors import ExportError, first_line
from sarnets.runtime.card import Card, card_of, input_side, layers_of
from sarnets.runtime.decoding import DUPLICATE_IOU, named_outputs

REBUILD_IT = "Build it in float32, give it these weights, and export that"


@dataclass(frozen=True)
class Source:
    model: keras.Model
    """From `portable`."""
    card: Card
    side_px: int | None
    precision: str
    calibration: np.ndarray
    """uint8 `[n, side, side]`, or `[n, side, side, 2]` for two channels."""
    decoded: bool = False
    """Whether the file is to give `final` boxes too."""

    def input_spec(self, batch: int | None = 1) -> tf.TensorSpec:
        return tf.TensorSpec((batch, self.side_px, self.side_px, self.card.channels), name="image")

    def calibration_batches(self) -> np.ndarray:
        batches = self.calibration.reshape(len(self.calibration), 1, *self.calibration.shape[1:3], -1)
        return np.broadcast_to(batches, (*batches.shape[:-1], self.card.channels))

    @property
    def ends_at_its_head(self) -> bool:
        """False where our network lies inside another, whose outputs may be more than our head's."""
        return self.model.output_names == [f"head_{stride}" for stride in self.card.strides]

    def module(self, batch: int | None = 1) -> Any:
        """Holds the variables, `named`, which gives the card's outputs, and `raw`: that for the export's input."""
        module, model = tf.Module(), self.model
        if self.ends_at_its_head:  # Cut before the parts are joined, since in int8 they would share one scale.
            cut = keras.Model(model.input, {name: model.get_layer(name).output for name in self.card.output_names})
            module.named = lambda image: cut(image, training=False)
        else:
            module.named = lambda image: named_outputs(self.card, model(image, training=False))
        module.weights = [variable.value for variable in model.variables]
        module.raw = tf.function(module.named, input_signature=[self.input_spec(batch)], autograph=False)
        return module


def portable(model: keras.Model) -> keras.Model:
    """A functional float32 twin of a model, for images of any size unless a model within it takes only one.

    It shares the user's own layers where they are float32 already, since a config may not hold all that they are.
    """
    inner = [layer for layer in layers_of(model) if isinstance(layer, keras.Model)]
    side = input_side(model) if any(map(input_side, inner)) else None
    image = keras.Input((side, side, card_of(model).channels), name="image")

    if not hasattr(model, "inputs"):  # A subclass has no graph to copy.
        return keras.Model(image, model(image), name=model.name)

    def in_float32(step: keras.Operation) -> keras.Operation:
        if not isinstance(step, keras.Layer) or (_is_the_users(step) and step.compute_dtype == "float32"):
            return step
        return type(step).from_config(step.get_config() | {"dtype": "float32"})

    given = image if isinstance(model, keras.Sequential) else keras.tree.map_structure(lambda _: image, model.input)
    try:
        twin = keras.models.clone_model(model, given, in_float32, recursive=True)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise ExportError(f"{model.name} cannot be copied: {first_line(error)} {REBUILD_IT}") from error
    twin.set_weights(model.get_weights())
    for layer in layers_of(twin):
        if isinstance(layer, keras.layers.Normalization) and layer.weights:
            layer.finalize_state()  # It computes with a copy of its weights.
    return keras.Model(twin.inputs[0], twin.outputs if len(twin.outputs) > 1 else twin.outputs[0], name=model.name)


def _is_the_users(layer: keras.Layer) -> bool:
    return isinstance(layer, keras.layers.Lambda) or not type(layer).__module__.startswith(("keras.", "sarnets."))


def final(card: Card, raw: Mapping[str, Tensor], size_wh: Any) -> dict[str, Tensor]:
    """One image's ships, best first, in as many rows as it has slots. `count` says how many rows are ships.

    This is plain suppression by IoU, without the voting and hulls of `sarnets.runtime.decoding`.
    """
    head, all_boxes, all_scores = card.reader, [], []
    for stride in head.ship_strides:
        parts, columns = head.by_slot(stride, raw, ops), ops.shape(raw[f"box_{stride}"])[-2]
        slots = ops.arange(ops.shape(parts["box"])[0], dtype="int32")
        all_boxes.append(head.boxes(stride, parts, slots, columns, ops))
        all_scores.append(head.scores(parts["score"], ops))
    xyxy = tf.minimum(tf.maximum(tf.concat(all_boxes, 0), 0.0), tf.cast(tf.stack([*size_wh] * 2), tf.float32))
    scores = tf.concat(all_scores, 0)
    # What lies in an image's padding has no area left.
    score = tf.reduce_max(scores, 1) * tf.cast(tf.reduce_min(xyxy[:, 2:] - xyxy[:, :2], 1) > 0, tf.float32)
    rows = ops.shape(score)[0]
    kept, count = tf.raw_ops.NonMaxSuppressionV4(
        boxes=xyxy,
        scores=score,
        max_output_size=rows,
        iou_threshold=DUPLICATE_IOU,
        score_threshold=card.threshold,
        pad_to_max_output_size=True,
    )
    valid = tf.cast(tf.range(rows) < count, tf.float32)
    return {
        "boxes": tf.gather(xyxy, kept) * valid[:, None],
        "scores": tf.gather(score, kept) * valid,
        "classes": tf.gather(tf.argmax(scores, 1, tf.int32), kept),
        "count": count,
    }


def final_of_one(card: Card, raw: Mapping[str, Tensor], side_px: int | None) -> dict[str, Tensor]:
    """`final` for a batch of one square image."""
    return {name: values[None] for name, values in final(card, raw, (side_px, side_px)).items()}
