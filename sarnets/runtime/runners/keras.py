"""Keras models, in memory or as `.keras` files."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from sarnets.core.errors import ModelError, require
from sarnets.runtime.card import card_of, input_side
from sarnets.runtime.decoding import named_outputs
from sarnets.runtime.runners.base import UNTRAINED, Outputs, Runner


class KerasRunner(Runner):
    def __init__(self, model: Any, threads: int) -> None:
        keras = require("keras", "train")
        storage = require("sarnets.models.storage", "train")
        from_file = isinstance(model, Path)
        model = storage.load(model) if from_file else model
        self.card, self.threads, self.size_px = card_of(model), threads, input_side(model)
        if not storage.is_trained(model):
            if from_file:
                raise ModelError(UNTRAINED)
            # One in memory may be there to be timed, or to be trained next.
            warnings.warn(f"{model.name} {UNTRAINED}", stacklevel=4)
        self.predict, self.flatten = model.predict_on_batch, keras.tree.flatten
        if keras.backend.backend() == "tensorflow":
            import tensorflow as tf

            # One graph for every image size.
            images = tf.TensorSpec((None, self.size_px, self.size_px, self.card.channels))
            self.predict = tf.function(
                lambda batch: model(batch, training=False), input_signature=[images], autograph=False
            )
            self.takes_batches = bool(tf.config.get_visible_devices("GPU"))

    def infer(self, images: np.ndarray, threads: int) -> Outputs:
        outputs = named_outputs(self.card, self.flatten(self.predict(self.batch_of(images))))
        return {name: np.asarray(raw, np.float32) for name, raw in outputs.items()}
