"""SavedModels, TF-TRT's included, through their `raw` signature. A SavedModel is a program: open only your own."""

from pathlib import Path

import numpy as np

from sarnets.core.errors import ModelError, require
from sarnets.runtime.card import CARD_NAME
from sarnets.runtime.runners.base import Outputs, Runner, stored_card

CARD_FILE = f"assets.extra/{CARD_NAME}.json"


class SavedModelRunner(Runner):
    def __init__(self, path: Path, threads: int) -> None:
        if not (path / CARD_FILE).is_file():
            raise ModelError("is not a SavedModel from `sarnets export`: it has no sarnets card")
        self.loaded = require("tensorflow", "train").saved_model.load(str(path))
        self.raw, self.threads = self.loaded.signatures["raw"], threads
        self.card = stored_card((path / CARD_FILE).read_bytes(), list(self.raw.structured_outputs))
        self.size_px = self.raw.structured_input_signature[1]["image"].shape[1]

    def infer(self, images: np.ndarray, threads: int) -> Outputs:
        return {name: raw.numpy() for name, raw in self.raw(image=self.batch_of(images)).items()}
