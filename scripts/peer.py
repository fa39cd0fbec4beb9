"""What runs in the peer's own environment. Ultralytics is AGPL, so sarnets never depends on it.

python -m venv PEER && PEER/bin/pip install ultralytics openvino timm
PEER/bin/python scripts/peer.py time 2 512 640    # the threads, then the sides to time
PEER/bin/python scripts/peer.py features          # timm's MobileNetV2 on the image of our test
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch


def time_yolo26n(threads: int, sides: list[int]) -> dict[int, float]:
    """The median milliseconds of the bare network: one channel, float32, OpenVINO. Timing needs no trained weights."""
    home = Path(tempfile.mkdtemp())
    (home / "intel").mkdir()
    (home / "intel" / "openvino_telemetry").write_text("0")
    os.environ.update(HOME=str(home), YOLO_OFFLINE="true", YOLO_VERBOSE="false")
    import openvino
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel("yolo26n.yaml", ch=1, nc=1, verbose=False).eval().fuse(verbose=False)
    for module in model.modules():
        module.export, module.format = True, "openvino"
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    medians = {}
    for side in sides:
        image = torch.rand(1, 1, side, side)
        with torch.no_grad():
            model(image)
            converted = openvino.convert_model(torch.jit.trace(model, image), input=[image.shape])
        request, times = openvino.compile_model(converted, "CPU", settings).create_infer_request(), []
        for _ in range(120):
            started = time.perf_counter()
            request.infer(image.numpy())
            times.append(time.perf_counter() - started)
        medians[side] = 1000 * statistics.median(times[20:])
    return medians


def timm_features() -> list[float]:
    import timm

    model = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True).eval()
    image = np.random.default_rng(0).integers(256, size=(1, 96, 96, 3)) / 255
    # sarnets pads the first convolution with black, where timm pads with the mean colour.
    padded = (np.pad(image, ((0, 0), (1, 0), (1, 0), (0, 0))) - model.pretrained_cfg["mean"]) / model.pretrained_cfg[
        "std"
    ]
    model.conv_stem.padding = (0, 0)
    with torch.no_grad():
        features = model.blocks(model.bn1(model.conv_stem(torch.tensor(padded).float().permute(0, 3, 1, 2))))
    return [round(value, 4) for value in features[0, :4, 1, 1].tolist()]


if __name__ == "__main__":
    task, *numbers = sys.argv[1:]
    print(json.dumps(time_yolo26n(int(numbers[0]), list(map(int, numbers[1:]))) if task == "time" else timm_features()))
