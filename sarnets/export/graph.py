"""What every target converts: the network as a TensorFlow function with named raw outputs."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sarnets.runtime.card import Card


@dataclass(frozen=True)
class Source:
    model: keras.Model
    card: Card
    precision: str
    calibration: np.ndarray
    """uint8 `[n, side, side]`."""

    def input_spec(self, batch: int | None = 1) -> tf.TensorSpec:
        return tf.TensorSpec((batch, *self.model.input_shape[1:]), name="image")

    def calibration_batches(self) -> np.ndarray:
        return np.broadcast_to(
            self.calibration[:, None, ..., None],
            (len(self.calibration), 1, *self.calibration.shape[1:], self.card.channels),
        )

    def module(self, batch: int | None = 1) -> Any:
        """Holds the variables, and `raw`: the network cut before its heads' parts are joined."""
        cut = keras.Model(
            self.model.input, {name: self.model.get_layer(name).output for name in self.card.output_names}
        )
        module = tf.Module()
        module.weights = [variable.value for variable in cut.variables]
        module.raw = tf.function(lambda image: cut(image), input_signature=[self.input_spec(batch)], autograph=False)
        return module
