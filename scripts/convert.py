"""Convert a trained model to int8 and float16 TFLite, a SavedModel, and TF-TRT where TensorFlow has it.

python scripts/convert.py runs/mr/best.keras --data SSDD -o exported
"""

import argparse
import sys
from pathlib import Path

from sarnets import SarnetsError
from sarnets.export import export, tftrt_standalone

TARGETS = {
    "int8.tflite": ("tflite", "int8"),
    "float16.tflite": ("tflite", "float16"),
    "savedmodel": ("savedmodel", "float32"),
    "tftrt": ("tftrt", "float16"),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("--data", required=True)
parser.add_argument("-o", "--output", type=Path, required=True)
arguments = parser.parse_args()

failed = False
for name, (kind, precision) in TARGETS.items():
    if kind == "tftrt" and not tftrt_standalone.has_tensorrt():
        print(f"No TF-TRT: {tftrt_standalone.NO_TENSORRT}")
        continue
    try:
        report = export(arguments.model, arguments.output / name, kind, precision=precision, data=arguments.data)
        print(f"{report.path}: {report.size_mb:.1f} MB, AP {report.keras_ap} before and {report.exported_ap} after")
    except SarnetsError as error:
        failed = True
        print(f"error: {error}", file=sys.stderr)
sys.exit(failed)
