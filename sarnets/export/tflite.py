"""TFLite in float32, float16 or full int8, with built-in operators alone and the card as metadata."""

import tempfile
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from sarnets.export.graph import Source
from sarnets.runtime.card import CARD_NAME

PRECISIONS = ("float32", "float16", "int8")

_LOGIT_LIMIT = 6.0
"""int8 scores span ± this. Calibration would spend most of the 256 steps on how very empty the sea is."""


def write(source: Source, path: Path) -> list[str]:
    """Returns the operators used."""
    with tempfile.TemporaryDirectory() as folder:
        module = source.module()
        tf.saved_model.save(module, folder, module.raw)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        if source.precision != "float32":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if source.precision == "float16":
            converter.target_spec.supported_types = [tf.float16]
        if source.precision == "int8":
            converter.representative_dataset = lambda: ([b.astype(np.float32)] for b in source.calibration_batches())
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter.inference_input_type = converter.inference_output_type = tf.int8
        model = schema.ModelT.InitFromPackedBuf(converter.convert())

    _name_tensors(model)
    if source.precision == "int8":
        _narrow_scores(model)
    model.metadata.append(schema.MetadataT())
    model.metadata[-1].name, model.metadata[-1].buffer = CARD_NAME, len(model.buffers)
    model.buffers.append(schema.BufferT())
    model.buffers[-1].data = np.frombuffer(source.card.to_json().encode(), np.uint8)
    path.write_bytes(_packed(model))
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    return sorted({names[code.builtinCode] for code in model.operatorCodes})


def _name_tensors(model: Any) -> None:
    """Give the ends their signature's names, for runtimes that know no signatures, such as LiteRT Micro."""
    (signature,) = model.signatureDefs
    for end in (*signature.inputs, *signature.outputs):
        model.subgraphs[0].tensors[end.tensorIndex].name = end.name


def _narrow_scores(model: Any) -> None:
    # A convolution rescales to whatever its output's scale is, and saturates.
    graph = model.subgraphs[0]
    for tensor in (graph.tensors[index] for index in graph.outputs):
        if tensor.name.startswith(b"score_"):
            tensor.quantization.scale, tensor.quantization.zeroPoint = [_LOGIT_LIMIT / 128], [0]


class _AlignedBuilder(flatbuffers.Builder):
    """The schema wants buffers on 16-byte boundaries, which the Python builder leaves out."""

    def CreateNumpyVector(self, array: np.ndarray) -> int:
        self.Prep(16, array.nbytes)
        return super().CreateNumpyVector(array)


def _packed(model: Any) -> bytes:
    builder = _AlignedBuilder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
