"""Which format a file name asks for."""

import importlib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from sarnets.detections import Detections
from sarnets.errors import InputError
from sarnets.files import atomic

FORMATS = {"geojson": "geojson", "csv": "csv", "json": "coco", "png": "png", "html": "html"}
"""Each suffix, and the module whose `encode(ships)` gives the file's bytes."""


def check_output(path: Path, inputs: Iterable[str | PathLike[str] | None]) -> str:
    """The module that writes a path, if the path is fit to be written."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"{path}: an output ends in .{', .'.join(FORMATS)}, or in / for a folder of results")
    if path.exists():
        for given in map(Path, filter(None, inputs)):
            if given.exists() and (path.samefile(given) or path.resolve().is_relative_to(given.resolve())):
                raise InputError(f"{path}: is an input, and would be overwritten: choose another output")
    return FORMATS[suffix]


def save(ships: Detections, path: Path) -> None:
    module = check_output(path, (summary.source for summary in ships.summaries))
    with atomic(path) as draft:
        draft.write_bytes(importlib.import_module(f"sarnets.reports.{module}").encode(ships))
