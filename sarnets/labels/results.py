"""A map file's features as one scene's labels. Our own results add boxes, statuses, reviews and the run's settings."""

import logging
import math
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from sarnets import readers
from sarnets.core import boxes
from sarnets.core.detections import NOT_SHIPS
from sarnets.core.errors import InputError, first_line
from sarnets.labels import mapped, text
from sarnets.labels.mapped import Feature, MapFile
from sarnets.labels.samples import Label, Role, Sample, boxes_of, class_name
from sarnets.options import UNITS, Options
from sarnets.radiometry.scene import Scene

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_OUR_COLUMNS = {"source", "score", *_CORNERS}
_CLASS_COLUMNS = ("label", "class", "category")
_MARGIN_PX = 8
_MOVED_DEG = 1e-5
"""About a metre: a point this far from its row's `lon` and `lat` was dragged in a GIS."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Part:
    """What a file says of one scene."""

    features: list[Feature] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    """Its entry in `scenes`."""

    @property
    def is_ours(self) -> bool:
        return bool(self.facts) or any(row.keys() >= _OUR_COLUMNS for _, row in self.features)

    @property
    def is_reviewed(self) -> bool:
        return any(_word(row, "review") for _, row in self.features)

    @property
    def is_bare(self) -> bool:
        """Whether it is a run's results that no person has touched."""
        return self.is_ours and not self.is_reviewed


def is_ours(path: Path) -> bool:
    """Whether a file may be our results, without parsing what could be a continent's coast."""
    if path.suffix.lower() == ".gpkg":
        return mapped.has_our_layers(path)
    if path.suffix.lower() not in (".geojson", ".json"):
        return False
    content = text.read_bytes(path, text.MAX_JSON_BYTES)
    return b'"source"' in content and (b'"xmin"' in content or b'"scenes"' in content)


def by_scene(file: MapFile) -> dict[Path, Part]:
    """Under the path that each scene had when it was searched. A file that is not ours has one part."""
    scenes = file.scenes if isinstance(file.scenes, list) else []
    parts = {_source(facts): Part(facts=facts) for facts in scenes if isinstance(facts, dict)}
    unnamed = []
    for feature in file.features:
        if feature.properties.keys() >= _OUR_COLUMNS and feature.properties["source"]:
            parts.setdefault(_source(feature.properties), Part()).features.append(feature)
        else:
            unnamed.append(feature)
    parts = parts or {Path(): Part()}
    for part in parts.values():  # What was drawn on the map belongs to any scene that shows that place.
        part.features.extend(unnamed)
    return parts


def _source(row: dict[str, Any]) -> Path:
    return Path(str(row.get("source")).replace("\\", "/"))


def to_sample(part: Part, scene: Path, path: Path) -> Sample:
    try:
        settings = _settings(part.facts, scene)
        with Scene(scene, Options(**settings)) as opened:
            size_wh, locator = opened.size_wh, opened.locator
        if tuple(part.facts.get("size_wh", size_wh)) != size_wh:
            sizes = "{} × {} pixels, and {} has {} × {}".format(*part.facts["size_wh"], scene.name, *size_wh)
            raise InputError(f"{path}: was made on a scene of {sizes}")
        labels = _labels(part.features, locator, scene, path)
        area = _area(part.facts.get("footprint"), locator, labels)
        return Sample.of(scene, labels, path, area=area, settings=settings, is_detected=part.is_ours)
    except InputError:
        raise
    except (TypeError, ValueError, KeyError, IndexError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: a box or a scene's facts are malformed: {first_line(error)}") from error


def _settings(facts: dict[str, Any], scene: Path) -> dict[str, Any]:
    """What the run was told, so that training sees the pixels that the reviewer saw."""
    if not facts:
        return {}
    acquisition, settings = readers.read(scene, Options()), dict[str, Any]()
    band = str(facts.get("band"))
    if numbered := re.fullmatch(r"band (\d+) of \d+", band):
        settings["band"] = int(numbered[1])
    elif band in acquisition.bands and len(acquisition.bands) > 1:
        settings["band"] = band
    if "as told" in (units := str(facts.get("units"))):
        settings["units"] = next((name for name in UNITS if units.startswith(name)), "db")  # Any logarithm is told so.
    if facts.get("pixel_size_m") and not (acquisition.pixel_size_m or acquisition.locator):
        settings["pixel_size_m"] = max(facts["pixel_size_m"])
    return settings


def _area(footprint: Any, locator: Any, labels: list[Label]) -> Any:
    """What the run searched, which with `--bbox` or `--area` is only a part. It says nothing of the rest."""
    if not (footprint and locator):
        return None
    import shapely

    try:
        searched = mapped.area_in_pixels(footprint, locator)
        # The outline is a rough one, and a ship whose centre is just inside reaches past it.
        marks = shapely.box(*(boxes_of(labels) + _MARGIN_PX * np.array([-1, -1, 1, 1])).T)
        shapely.prepare(searched)
        return shapely.union_all([searched, *marks[~shapely.contains(searched, marks)]])
    except shapely.errors.ShapelyError as error:
        raise ValueError(error) from error


def _labels(features: list[Feature], locator: Any, scene: Path, path: Path) -> list[Label]:
    rows = [(feature, role) for feature in features if (role := _role(feature.properties, path))]
    drawn = [index for index, (feature, _) in enumerate(rows) if _is_drawn(feature)]
    if drawn and locator is None:
        raise InputError(f"{path}: its features cannot be placed, since {scene.name} has no georeferencing")
    geometries = [rows[index][0].geometry for index in drawn]
    placed = dict(zip(drawn, mapped.to_labels(geometries, locator, path) if drawn else [], strict=True))
    if outside := sum(not some for some in placed.values()):
        if outside == len(rows) and not any(row.keys() >= _OUR_COLUMNS for _, row in features):
            raise InputError(f"{path}: none of its features lies in {scene.name}: check its coordinate system")
        _log.info("%s: %d features lie outside %s", path, outside, scene.name)

    names = {name for (_, row), _ in rows if (name := _class(row))}
    labels = []
    for index, ((_, row), role) in enumerate(rows):
        if len(names) > 1 and role is Role.SHIP and not _class(row):
            raise InputError(f"{path}: a ship has no class, while others are {', '.join(sorted(names)[:5])}")
        name = _class(row) or min(names, default="ship")
        labels += [replace(label, name=name, role=role) for label in _shapes(row, placed.get(index), path)]
    return labels


def _shapes(row: dict[str, Any], placed: list[Label] | None, path: Path) -> list[Label]:
    if not _has_box(row):
        if placed is None:
            raise InputError(f"{path}: a feature has neither a geometry nor a box")
        return placed
    xyxy = np.array([float(row[name]) for name in _CORNERS])
    if placed is not None:  # It was moved, and its box goes with it.
        if not placed:
            return []
        xyxy += np.tile(boxes.centre_xy(np.array(placed[0].xyxy)) - boxes.centre_xy(xyxy), 2)
    has_size = bool(np.any(xyxy[:2] != xyxy[2:]))
    return [Label("ship", tuple(xyxy.tolist()), _hull(row, xyxy), has_size=has_size)]


def _hull(row: dict[str, Any], xyxy: np.ndarray) -> np.ndarray | None:
    if any(row.get(name) in (None, "") for name in ("length_px", "width_px", "angle_deg")):
        return None
    angle = math.radians(float(row["angle_deg"]))
    along = np.array([math.sin(angle), -math.cos(angle)]) * float(row["length_px"]) / 2
    across = np.array([math.cos(angle), math.sin(angle)]) * float(row["width_px"]) / 2
    return boxes.centre_xy(xyxy) + np.array([along + across, along - across, -along - across, across - along])


def _role(row: dict[str, Any], path: Path) -> Role | None:
    """None for a row that teaches no more than the pixels round it."""
    review = _word(row, "review")
    if review not in ("accepted", "rejected", ""):
        raise InputError(f"{path}: review must be accepted, rejected or empty, not {review[:20]!r}")
    if review == "rejected":
        return Role.REJECTED
    status = _word(row, "status") or ("land" if text.is_set(row.get("on_land")) else "ship")
    return Role.SHIP if review or status not in NOT_SHIPS else None


def _has_box(row: dict[str, Any]) -> bool:
    return row.keys() >= _OUR_COLUMNS and all(row[name] not in (None, "") for name in _CORNERS)


def _is_drawn(feature: Feature) -> bool:
    """Whether its geometry says where it is, and not its pixel columns."""
    shape, row = feature
    if shape is None or not _has_box(row):
        return shape is not None
    if shape.geom_type != "Point" or row.get("lon") is None or row.get("lat") is None:
        return False
    return math.dist((shape.x, shape.y), (float(row["lon"]), float(row["lat"]))) > _MOVED_DEG


def _class(row: dict[str, Any]) -> str:
    return next(filter(None, (_word(row, name) for name in _CLASS_COLUMNS)), "")


def _word(row: dict[str, Any], name: str) -> str:
    return "" if row.get(name) is None else class_name(row[name])
