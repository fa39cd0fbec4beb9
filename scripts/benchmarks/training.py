"""What needs TensorFlow: the data set, evaluation, exports and training steps."""

import json
import subprocess
import sys
import tempfile

import sarnets
from benchmarks.timing import seconds
from sarnets.runtime.catalog import is_shipped

_PREPARE = """
import sys, sarnets.datasets, tensorflow_datasets as tfds
config = tfds.download.DownloadConfig(manual_dir=sys.argv[1])
tfds.builder("ssdd", data_dir=sys.argv[2]).download_and_prepare(download_config=config)
"""


def data(bench):
    with tempfile.TemporaryDirectory() as folder:
        bench.command("the TFDS build of SSDD", bench.data, folder, program=("-c", _PREPARE), runs=1)
    bench.command("evaluating on SSDD's test split", "evaluate", "sarnet_nano", "--data", bench.data / "ssdd")


def exports(bench):
    """Each shipped model in each format at 512 × 512, with its AP on the test split."""
    targets = [("tflite", precision) for precision in ("float32", "float16", "int8")]
    targets += [("onnx", "float32"), ("savedmodel", "float32")]
    for name in filter(is_shipped, sarnets.list_models()):
        for kind, precision in targets:
            path, ssdd = bench.scratch / f"{name}-{precision}.{kind}", bench.data / "ssdd"
            options = ["--format", kind, "--precision", precision, *(["--data", ssdd] if precision == "int8" else [])]
            bench.command(f"exporting {path.name}", "export", name, *options, "-o", path, runs=1)
            scores, speed = _json_of("evaluate", path, "--data", ssdd), _json_of("benchmark", path)
            size = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()) / 1e6
            print(f"  {size:.2f} MB, AP {scores['ap50']:.2f} / {scores['ap50_95']:.2f}, {speed['latency_ms']} ms")


def _json_of(*arguments):
    command = [sys.executable, "-m", "sarnets", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def steps(bench):
    """Images a second by each model's recipe: what the step takes, and what the input pipeline gives."""
    from sarnets import labels, losses
    from sarnets.runtime.card import card_of
    from sarnets.training import batches, hardware, loading, optimizers, recipes

    chips = loading.load_chips(labels.read(bench.data / "ssdd").splits["train"][::4], ["ship"])
    for name in sarnets.list_models():
        with hardware.training_scope():
            model = sarnets.build(name)
            recipe = recipes.recipe_for(card_of(model))
            model.compile(optimizers.make_optimizer(recipe), losses.for_model(model))
        source = batches.batches(chips, card_of(model), recipe)
        batch = next(source)
        model.train_on_batch(*batch)
        step = min(seconds(lambda m=model, b=batch: m.train_on_batch(*b)) for _ in range(2))
        fed = seconds(lambda s=source: [next(s) for _ in range(20)]) / 20
        print(
            f"{name} at {recipe.crop_size}²: step {recipe.batch_size / step:.1f}, input {recipe.batch_size / fed:.0f}"
        )
