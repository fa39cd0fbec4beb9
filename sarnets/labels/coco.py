"""COCO detection JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sarnets.errors import InputError, first_line
from sarnets.labels.samples import Label, class_name


def read(path: Path) -> dict[str, tuple[Label, ...]] | None:
    """The labels of each image's `file_name`, or None for JSON of another kind."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {first_line(error)}") from error
    if not isinstance(content, dict) or "images" not in content:
        return None
    try:
        names = {str(category["id"]): class_name(category["name"]) for category in content["categories"]}
        files = {str(image["id"]): image["file_name"].replace("\\", "/") for image in content["images"]}
        labels: dict[str, list[Label]] = {file: [] for file in files.values()}
        for annotation in content["annotations"]:
            labels[files[str(annotation["image_id"])]].append(_label(annotation, names[str(annotation["category_id"])]))
    except KeyError as error:
        raise InputError(f"{path}: a COCO entry needs the key or id {error}, which is missing") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: a COCO entry is malformed: {first_line(error)}") from error
    return {file: tuple(found) for file, found in labels.items()}


def _label(annotation: dict[str, Any], name: str) -> Label:
    x, y, width, height = map(float, annotation["bbox"])
    rings = annotation.get("segmentation")
    polygon = (
        np.concatenate(rings, dtype=float).reshape(-1, 2)
        if rings and isinstance(rings, list) and isinstance(rings[0], list)
        else None
    )
    # Many exporters fill `segmentation` with the box itself, which says nothing of the hull.
    if polygon is not None and all(len(np.unique(axis)) <= 2 for axis in polygon.T):
        polygon = None
    return Label(name, (x, y, x + width, y + height), polygon=polygon)
