"""`sarnets train`, `sarnets evaluate` and `sarnets anchors`."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

import click

from sarnets.cli.detecting import delegate_option, resize_option, threads_option, threshold_option
from sarnets.cli.output import json_option, say, show, show_json
from sarnets.core.errors import InputError
from sarnets.options import UNITS

_data_option = click.option(
    "--data", required=True, help="A scene's GeoJSON, a labelled folder (also VOC, COCO, YOLO, DOTA) or a TFDS name."
)
band_option = click.option("--band", help="The band to read, as for `detect`.")
units_option = click.option("--units", type=click.Choice(UNITS, case_sensitive=False), help="[default: inferred]")

_FIGURES = {
    "images": "Images",
    "ships": "Ships",
    "ap50": "AP50",
    "ap75": "AP75",
    "ap50_95": "AP50:95",
    "ap_small": "  small",
    "ap_medium": "  medium",
    "ap_large": "  large",
    "precision": "Precision",
    "recall": "Recall",
    "fom": "FOM",
    "length_error_percent": "Length error (%)",
    "axis_error_deg": "Axis error (deg)",
}


def _builder_options(_context: click.Context, _parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    options = {}
    for name, _, text in (pair.partition("=") for pair in pairs):
        options[name] = text
        with contextlib.suppress(ValueError):
            options[name] = json.loads(text.lower())
    return options


@click.command()
@click.argument("name")
@_data_option
@click.option("-o", "--output", type=Path, required=True, help="The run's folder.")
@click.option("--max-minutes", type=click.FloatRange(0, min_open=True), help="End after this long, annealing to fit.")
@click.option("--resume", is_flag=True, help="Go on from the folder's checkpoint.")
@click.option("--weights", help='Start from "imagenet", "ssdd" (the shipped ones) or a .keras file.')
@click.option("--negatives", multiple=True, metavar="PATH", help="Ship-free images, or a folder of them. Repeatable.")
@band_option
@units_option
@click.option("--epochs", type=int)
@click.option("--batch-size", type=int)
@click.option("--crop-size", type=int, help="The side of a training image.")
@click.option("--crops-per-image", type=int, help="Training images drawn in an epoch, for each one in the data.")
@click.option("--learning-rate", type=float, help="[default: the recipe's, or a tenth of it for trained --weights]")
@click.option(
    "--freeze-norms/--no-freeze-norms",
    default=None,
    help="Keep the batch norms as they are.  [default: for trained --weights, unless --learning-rate is given]",
)
@click.option("--weight-decay", type=click.FloatRange(0))
@click.option("--optimizer", type=click.Choice(["muon", "adamw", "sgd"]))
@click.option("--schedule", type=click.Choice(["linear", "cosine"]))
@click.option("--mosaic", type=click.FloatRange(0, 1), help="The share of images made of four crops.")
@click.option("--sar-augmentation/--no-sar-augmentation", default=None, help="Rotate, and add speckle and clutter.")
@click.option("--pasting/--no-pasting", default=None, help="With that, paint in shores, fleets and gaps in hulls.")
@click.option("--simulated", type=click.FloatRange(0, 1), help="With that, the share of crops from simulated scenes.")
@click.option("--seed", type=click.IntRange(0))
@resize_option
@click.option(
    "--option",
    "options",
    multiple=True,
    callback=_builder_options,
    metavar="NAME=VALUE",
    help="A builder option. Repeatable.",
)
@click.option("--validate/--no-validate", default=True, help="Score each epoch on the validation split.")
def train(name: str, data: str, output: Path, **settings: Any) -> None:
    """Train a model. What is not given comes from the model's recipe."""
    from sarnets import training

    try:
        with contextlib.redirect_stdout(sys.stderr):
            best = training.train(name, data, output, verbose=1 if sys.stderr.isatty() else 2, **settings)
    except KeyboardInterrupt:
        say("Stopped. Add --resume to go on from the last checkpoint.")
        sys.exit(130)
    click.echo(best)


@click.command()
@click.argument("model")
@_data_option
@click.option("--split", help="[default: test, or else validation]")
@click.option(
    "-o", "--output", type=Path, help="A folder for the figures, a precision-recall plot and the worst images."
)
@band_option
@units_option
@threshold_option
@resize_option
@threads_option
@delegate_option
@json_option
def evaluate(model: str, data: str, split: str | None, output: Path | None, as_json: bool, **settings: Any) -> None:
    """Score a model on labelled data, through the path that `detect` takes."""
    from sarnets import evaluation
    from sarnets._util.files import atomic
    from sarnets.evaluation import plots

    result = evaluation.evaluate(model, data, split, **settings)
    figures = result.to_dict()
    if output:
        with atomic(output / "evaluation.json") as draft:
            draft.write_text(json.dumps(figures, indent=2))
        plots.plot_precision_recall(result, output / "precision-recall.png")
        plots.plot_worst(result, output / "worst.png")
        say(f"Wrote evaluation.json, precision-recall.png and worst.png in {output}")
    if as_json:
        show_json(figures)
    else:
        say(f"{model} on {data} ({result.split}). Precision, recall and FOM are at threshold {result.threshold:.2f}.")
        groups = {"all": figures} | {name: figures[name] for name in ("inshore", "offshore") if name in figures}
        groups |= {f"class {name}": some for name, some in figures.get("classes", {}).items()}
        rows = ([title, *(_rounded(key, group[key]) for group in groups.values())] for key, title in _FIGURES.items())
        show([["", *groups], *rows])


def _rounded(key: str, value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.{3 if key == 'fom' else 1}f}"


@click.command()
@_data_option
@click.option("--count", type=click.IntRange(1), default=9, show_default=True)
@resize_option
@click.option("-o", "--output", type=Path, help="A plot of the ships and the anchors (.png).")
@json_option
def anchors(data: str, count: int, resize: int | None, output: Path | None, as_json: bool) -> None:
    """Cluster the train split's ships into anchors, by k-means on 1 - IoU."""
    from sarnets.evaluation.plots import plot_anchors
    from sarnets.readers.picture import is_our_drawing
    from sarnets.training import anchors as clustering

    if (
        output
        and output.exists()
        and not is_our_drawing(output)
        and output.resolve().is_relative_to(Path(data).resolve())
    ):
        raise InputError(f"{output}: is among the data, and would be overwritten: choose another output")
    sizes_wh = clustering.sizes_in(data, resize)
    found = clustering.cluster(sizes_wh, count)
    mean_iou = clustering.mean_iou(sizes_wh, found)
    if output:
        plot_anchors(sizes_wh, found, output)
    if as_json:
        show_json({"anchors_wh": found, "mean_iou": mean_iou})
    else:
        show([("width", "height"), *found])
        click.echo(f"Mean IoU of {len(sizes_wh)} ships with their best anchor: {mean_iou:.3f}")
