"""The part of the Earth that a scene imaged and a scan searched."""

import json
from typing import Any

import cv2
import numpy as np

from sarnets.geo import vectors
from sarnets.geo.geolocation import Locator
from sarnets.radiometry.levels import CELL_PX
from sarnets.readers import Acquisition
from sarnets.scan.evidence import Evidence

_LONGEST_EDGE_M = 10_000
_DETAIL = 1 / 200
"""Gaps and specks narrower than this share of the scene are smoothed over, which bounds the outline's size."""


def of(acquisition: Acquisition, evidence: Evidence) -> dict[str, Any] | None:
    """A GeoJSON polygon or multipolygon, cut at 180°. None without a place, or where nothing was imaged."""
    if not (locator := acquisition.locator):
        return None
    import shapely

    area = _imaged(evidence) & shapely.box(0, 0, *locator.size_wh)
    if acquisition.area is not None:
        area &= acquisition.area
    pieces = shapely.segmentize(vectors.polygons(np.array([area])), _LONGEST_EDGE_M / max(locator.pixel_size_m()))
    placed = vectors.polygons(np.array([_placed(piece, locator) for piece in pieces], object))
    if not len(placed):
        return None
    whole = placed[0] if len(placed) == 1 else shapely.multipolygons(placed)
    return json.loads(shapely.to_geojson(shapely.orient_polygons(shapely.set_precision(whole, 1e-6))))


def _imaged(evidence: Evidence) -> Any:
    """In stored pixels."""
    import rasterio.features
    import shapely

    # A cell that is mostly 0 has no mean, but specks in it tell a calm sea that was clipped from an even fill.
    peaks = np.nan_to_num(evidence.peaks)
    has_specks = (peaks > 0) & (peaks != np.roll(peaks, 1, 0)) & (peaks != np.roll(peaks, -1, 0))
    imaged = (np.isfinite(evidence.overview) | has_specks).view(np.uint8)
    detail = int(max(imaged.shape) * _DETAIL) // 2 * 2 + 1
    smoothed = cv2.morphologyEx(imaged, cv2.MORPH_CLOSE, np.ones((detail, detail), np.uint8))
    outlines = [shapely.geometry.shape(shape) for shape, _ in rasterio.features.shapes(smoothed, smoothed.view(bool))]
    # The cells' staircase along a slanting edge becomes one line. A scene of a few cells keeps them all.
    area = shapely.simplify(shapely.MultiPolygon(outlines), min(1.5, min(imaged.shape) / 20))
    return shapely.transform(area, lambda xy: xy * evidence.looks_xy * CELL_PX)


def _placed(polygon: Any, locator: Locator) -> Any:
    import shapely

    def inside(ring: Any) -> Any:
        lon, lat = locator.to_lonlat(shapely.get_coordinates(ring)).T
        points = np.column_stack([np.unwrap(lon, period=360), lat])
        if abs(points[-1, 0] - points[0, 0]) > 180:  # It goes round a pole.
            points = np.vstack([points, np.column_stack([points[[-1, 0], 0], [np.sign(lat[0]) * 90] * 2])])
        return vectors.wrapped(shapely.Polygon(points))

    return inside(polygon.exterior) - shapely.union_all([inside(hole) for hole in polygon.interiors])
