"""How to train the papers' remaining models and ablation rows, as changes to each one's default recipe.

None of these has been run to its end. Pass a stage to `sarnets.training.train` as keywords.
"""

_SHORT = {
    "schedule": "linear",
    "sar_augmentation": True,
    "pasting": False,
    "epochs": 2,
    "mosaic": 0.6,
    "weight_decay": 0.01,
    "resize": 416,
    "crop_size": 320,
}
_FROM_SCRATCH = _SHORT | {
    "optimizer": "muon",
    "weight_decay": 0.05,
    "learning_rate": 2e-3,
    "batch_size": 32,
    "crops_per_image": 35,
}
_FROM_IMAGENET = _SHORT | {"weights": "imagenet", "batch_size": 16, "crops_per_image": 13}

STAGES = {
    "yolov3": [_FROM_SCRATCH],
    "yolov4": [_FROM_SCRATCH],
    "ssd300": [_FROM_IMAGENET | {"resize": 300, "crops_per_image": 18}],
    "faster_rcnn": [_FROM_IMAGENET | {"batch_size": 8, "crops_per_image": 7, "learning_rate": 2e-4}],
}
"""Table 7's rows, at the paper's input sizes."""

_ABLATION = _FROM_IMAGENET | {"crop_size": 256, "learning_rate": 1.2e-3}

ABLATIONS = {
    name: _ABLATION | {"options": options}
    for name, options in {
        "plain": {},
        "not-separable": {"separable": False},
        "original-rfbs": {"rfb_strides": (8, 16), "rfb": "original"},
        "rfb-16": {"rfb_strides": (16,)},
        "rfb-8": {"rfb_strides": (8,)},
        "rfb-8-16": {"rfb_strides": (8, 16)},
    }.items()
}
"""The rows of Tables 5 and 6, each a `yolov4_lite` with the same budget."""
