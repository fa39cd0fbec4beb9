"""Train on every GPU of this host, in mixed precision. Takes the arguments of `sarnets train`.

pip install ".[train]" "tensorflow[and-cuda]"
python scripts/train_gpu.py yolov4_lite_mr --data SSDD -o runs/mr --weights imagenet --batch-size 32
"""

import sys

import tensorflow as tf

from sarnets.cli import main

if not tf.config.list_physical_devices("GPU"):
    sys.exit('TensorFlow sees no GPU: install "tensorflow[and-cuda]", or train on the CPU with `sarnets train`')
sys.argv[1:1] = ["train"]
main()
