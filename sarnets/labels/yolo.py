"""YOLO text labels: a line a ship, with its class's number and then a box or a polygon as fractions of the image."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from sarnets.core.errors import InputError, first_line, require
from sarnets.labels.samples import Label, class_name, outline_or_none
from sarnets.labels.text import numbered_lines, read_text, words_of

NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")


def read_settings(path: Path) -> dict[str, Any]:
    """A data set's YAML. Empty for any other file."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return {}
    yaml = require("yaml", "train")
    try:
        settings = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {first_line(error)}") from error
    return settings if isinstance(settings, dict) else {}


def read_class_names(path: Path) -> tuple[str, ...]:
    """The names in a list of classes or a data set's YAML. Empty for any other file."""
    if path.name.lower() in NAME_FILES:
        return tuple(class_name(line) for line in read_text(path).splitlines() if line.strip())
    names = read_settings(path).get("names") or []
    if isinstance(names, dict):
        if not all(re.fullmatch(r"\d{1,4}", str(key)) for key in names):
            raise InputError(f"{path}: names must be a list, or go from each class's number to its name")
        numbered = {int(key): name for key, name in names.items()}
        names = [numbered.get(index, f"class_{index}") for index in range(max(numbered) + 1)]
    return tuple(map(class_name, [names] if isinstance(names, str) else names))


def read(path: Path, class_names: tuple[str, ...], has_keypoints: bool = False) -> tuple[Label, ...]:
    """A pose data set's keypoints follow each box, and would pass for the rest of a polygon."""
    return tuple(_label(line, class_names, place, has_keypoints) for place, line in numbered_lines(path))


def _label(line: str, class_names: tuple[str, ...], place: str, has_keypoints: bool) -> Label:
    try:
        index, *values = map(float, words_of(line)[: 5 if has_keypoints else None])
    except ValueError:
        raise InputError(f"{place}: expected numbers (class x y width height), not {line[:60]!r}") from None
    if len(values) < 4 or len(values) % 2 or not index.is_integer() or index < 0:
        raise InputError(f"{place}: expected a class's number and then a box or a polygon, not {line[:60]!r}")
    if not np.all(np.abs(values) <= 1.5):
        raise InputError(f"{place}: coordinates must be fractions of the image from 0 to 1, not {line[:60]!r}")
    if class_names and index >= len(class_names):
        raise InputError(f"{place}: class {index:.0f} is not among the {len(class_names)} that the data set names")
    name = class_names[int(index)] if class_names else f"class_{index:.0f}" if index else "ship"

    points = np.reshape(values, (-1, 2))
    if len(points) == 2:
        return Label(name, (*(points[0] - points[1] / 2), *(points[0] + points[1] / 2)))
    return Label(name, (*points.min(axis=0), *points.max(axis=0)), polygon=outline_or_none(points))
