"""Points and polygons on a map, as QGIS saves them, and their places in a scene."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sarnets.core import boxes
from sarnets.core.errors import InputError
from sarnets.geo import vectors
from sarnets.geo.geolocation import Locator
from sarnets.labels import text
from sarnets.labels.samples import Label, outline_or_none

SUFFIXES = (".geojson", ".gpkg", ".shp")

_LONGEST_M = 1500
"""Three times the longest ship. More than that is a footprint or an area of interest."""


class Feature(NamedTuple):
    geometry: Any
    """Shapely's, in longitude and latitude. None in our results for a scene that has no place."""
    properties: dict[str, Any]
    """Under names in lower case."""


class MapFile(NamedTuple):
    features: list[Feature]
    scenes: Any
    """What our own results say of each scene, or None."""


def is_map(path: Path) -> bool:
    if path.suffix.lower() == ".json":
        return b'"FeatureCollection"' in text.read_bytes(path, text.MAX_JSON_BYTES)
    return path.suffix.lower() in SUFFIXES


def read(path: Path) -> MapFile:
    features, scenes = _read_geojson(path) if path.suffix.lower() in (".geojson", ".json") else _read_layers(path)
    return MapFile([Feature(shape, {key.lower(): row[key] for key in row}) for shape, row in features], scenes)


def _read_geojson(path: Path) -> MapFile:
    """GDAL knows its coordinate systems, but leaves out `scenes` and the features that have no geometry."""
    content = text.read_json(path)
    try:
        features = [content] if content["type"] == "Feature" else content["features"]
        unplaced = [Feature(None, dict(one.get("properties") or {})) for one in features if not one.get("geometry")]
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(f"{path}: is not a GeoJSON collection of features") from None
    placed = list(map(Feature, *vectors.read(path))) if len(unplaced) < len(features) else []
    if lost := len(features) - len(placed) - len(unplaced):
        raise InputError(f"{path}: {lost} of its features have a damaged geometry")
    return MapFile(placed + unplaced, content.get("scenes"))


def has_our_layers(path: Path) -> bool:
    try:
        return any("source" in facts for facts in vectors.read(path, "footprints").properties)
    except InputError:
        return False


def _read_layers(path: Path) -> MapFile:
    """Our GeoPackage has each ship in two layers, and its scenes in a third."""
    if not has_our_layers(path):
        return MapFile(list(map(Feature, *vectors.read(path))), None)
    footprints, ships = (vectors.read(path, layer) for layer in ("footprints", "ships"))
    scenes = [facts | {"footprint": shape.__geo_interface__} for shape, facts in zip(*footprints, strict=True)]
    return MapFile(list(map(Feature, *ships)), scenes)


def to_labels(geometries: list[Any], locator: Locator, path: Path) -> list[list[Label]]:
    """For each geometry, a label for each of its parts that lies in the scene."""
    import shapely

    parts, owners = shapely.get_parts(geometries, return_index=True)
    lonlat, part_of = shapely.get_coordinates(parts, return_index=True)
    outlines = np.split(locator.to_pixels(lonlat), np.searchsorted(part_of, range(1, len(parts))))
    labels: list[list[Label]] = [[] for _ in geometries]
    pixel_m = np.array(locator.pixel_size_m())
    for part, owner, outline in zip(parts, owners, outlines, strict=True):
        if part.geom_type not in ("Point", "Polygon") or part.is_empty:
            raise InputError(f"{path}: holds a {part.geom_type}: draw each ship as a point or a polygon")
        xyxy = np.concatenate([outline.min(axis=0), outline.max(axis=0)])
        west, south, east, north = part.bounds
        # By its latitudes too, since the corners of a footprint may have no place in the scene.
        if (north - south) * 111_000 > _LONGEST_M or np.any(boxes.size_wh(xyxy) * pixel_m > _LONGEST_M):
            place = f"{(west + east) / 2:.4f}, {(south + north) / 2:.4f}"
            raise InputError(f"{path}: the polygon at {place} is over {_LONGEST_M} m across, so it is no ship")
        centre = boxes.centre_xy(xyxy)
        if np.all((centre >= 0) & (centre <= locator.size_wh)):
            is_point = part.geom_type == "Point"
            polygon = None if is_point else outline_or_none(outline.round(1))
            labels[owner].append(Label("ship", tuple(xyxy.tolist()), polygon=polygon, has_size=not is_point))
    return labels


def area_in_pixels(footprint: dict[str, Any], locator: Locator) -> Any:
    """A GeoJSON geometry that lies within a scene, as a shapely geometry in its pixels."""
    import shapely

    shape = shapely.segmentize(shapely.geometry.shape(footprint), 0.02)
    return shapely.make_valid(shapely.transform(shape, locator.to_pixels))
