"""`sarnets export`, `sarnets benchmark` and `sarnets models`."""

import contextlib
import io
from pathlib import Path
from typing import Any

import click

from sarnets.cli.detecting import delegate_option, threads_option
from sarnets.cli.output import json_option, show, show_json
from sarnets.cli.training import band_option, units_option
from sarnets.runtime import catalog


@click.command()
@click.argument("model")
@click.option("-o", "--output", type=Path, required=True)
@click.option(
    "--format", metavar="FORMAT", help="tflite, savedmodel, tftrt or onnx.  [default: by the output's suffix]"
)
@click.option("--precision", type=click.Choice(["float32", "float16", "int8"]), default="float32", show_default=True)
@click.option("--data", help="Labelled data, to calibrate int8 and to compare AP.")
@band_option
@units_option
@click.option(
    "--input-size", type=int, help="The input's side; 0 leaves it free.  [default: 512, or the model's resize]"
)
@click.option("--decoded", is_flag=True, help="Also give final boxes and scores, from a TFLite or ONNX file.")
def export(model: str, output: Path, **settings: Any) -> None:
    """Convert a model for deployment, and check that the result still finds the ships."""
    from sarnets import export as exporting

    with contextlib.redirect_stdout(io.StringIO()):  # The converters print their progress.
        report = exporting.export(model, output, **settings)
    scored = (("Keras", report.keras_ap), ("exported", report.exported_ap))
    show(
        [
            ("Wrote", report.path),
            ("Size", f"{report.size_mb:.2f} MB"),
            ("Operators", ", ".join(report.operators)),
            ("Latency", f"{report.latency_ms:.1f} ms an image here"),
            ("Against Keras", f"box IoU {report.box_iou:.3f}, score gap {report.score_gap:.4f}"),
            *(
                (f"Validation, {name}", f"AP50 {ap['ap50']:.2f}, AP50:95 {ap['ap50_95']:.2f}")
                for name, ap in scored
                if ap
            ),
        ]
    )


@click.command()
@click.argument("model", default=catalog.DEFAULT_MODEL)
@click.option(
    "--size", "size_px", type=click.IntRange(32, 8192), help="The image's side.  [default: the model's, or 512]"
)
@threads_option
@delegate_option
@json_option
def benchmark(model: str, as_json: bool, **settings: Any) -> None:
    """Time a model on this machine, from an 8-bit array to its ships."""
    from sarnets import benchmark as timing

    figures = timing.benchmark(model, **settings)
    show_json(figures) if as_json else show(figures.items())


@click.command()
def models() -> None:
    """List the models."""
    rows = (
        (name, f"{preset.parameters:,}", "yes" if catalog.is_shipped(name) else "no", preset.summary)
        for name, preset in catalog.PRESETS.items()
    )
    show([("name", "parameters", "weights", ""), *rows])
