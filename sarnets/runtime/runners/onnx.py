"""`.onnx` files, through ONNX Runtime."""

from pathlib import Path

import numpy as np

from sarnets.core.errors import require
from sarnets.runtime.card import CARD_NAME
from sarnets.runtime.runners.base import Outputs, Runner, stored_card


class OnnxRunner(Runner):
    def __init__(self, path: Path, threads: int) -> None:
        onnxruntime = require("onnxruntime", "onnx")
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = threads, 4
        providers = [name for name in onnxruntime.get_available_providers() if "Azure" not in name]
        self.session = onnxruntime.InferenceSession(path.read_bytes(), settings, providers)
        text = self.session.get_modelmeta().custom_metadata_map.get(CARD_NAME)
        self.card = stored_card(text, [output.name for output in self.session.get_outputs()])
        (self.input,), self.threads = self.session.get_inputs(), threads
        self.size_px = self.input.shape[1] if isinstance(self.input.shape[1], int) else None
        is_on_cpu = self.session.get_providers()[0] == "CPUExecutionProvider"
        self.takes_batches = not (is_on_cpu or isinstance(self.input.shape[0], int))

    def infer(self, images: np.ndarray, threads: int) -> Outputs:
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, {self.input.name: self.batch_of(images)}), strict=True))
