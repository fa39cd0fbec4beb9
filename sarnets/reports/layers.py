"""Results as a GIS sees them: layers of shapes in WGS 84, with typed fields."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import shapely

from sarnets.core.detections import COLUMNS, FLAGS, Detections
from sarnets.geo import earth, vectors

Kind = Literal["text", "time", "real", "integer", "flag"]

_NOT_TEXT: dict[str, Kind] = {"time": "time", "mmsi": "integer", **dict.fromkeys(FLAGS, "flag")}
_SHIP_FIELDS: dict[str, Kind] = {
    name: _NOT_TEXT.get(name, "text") if decimals is None else "real" for name, decimals in COLUMNS.items()
}
_SCENE_FIELDS: dict[str, Kind] = {
    "source": "text",
    "time": "time",
    "product": "text",
    "band": "text",
    "units": "text",
    "model": "text",
    "threshold": "real",
    "ships": "integer",
    "dark": "integer",
    "ais_missed": "integer",
    "warning": "text",
}
_OUTLINE = np.array([(0.5, 0), (0.38, -0.5), (-0.38, -0.5), (-0.5, 0), (-0.38, 0.5), (0.38, 0.5)])
"""Anticlockwise, in lengths along the axis and widths to its right. Both ends are pointed: the bow is not known."""


@dataclass(frozen=True)
class Layer:
    name: str
    geometry_type: str
    shapes: np.ndarray
    """A Shapely geometry for each row, or None where it has no place."""
    fields: dict[str, Kind]
    rows: list[dict[str, Any]]

    def values(self, field: str) -> list[Any]:
        """One field of every row. Bytes of a file's name that are not UTF-8 are spelled out."""
        values = [row[field] for row in self.rows]
        if self.fields[field] != "text":
            return values
        return [None if value is None else str(value).encode(errors="backslashreplace").decode() for value in values]


def points(ships: Detections) -> Layer:
    """Every row, whatever its status."""
    lonlat = np.column_stack([ships.lon, ships.lat]).round(COLUMNS["lon"] or 0)
    shapes = np.where(np.isfinite(lonlat).all(axis=1), shapely.points(lonlat), np.array(None))
    return Layer("ships", "Point", shapes, _SHIP_FIELDS, list(ships))


def hulls(ships: Detections) -> Layer:
    """The outline of each ship whose place, size and axis are known."""
    known = np.isfinite([ships.lon, ships.lat, ships.axis_deg]).all(axis=0) & (ships.length_m * ships.width_m > 0)
    ships = ships[ships.is_ship & known]
    along, across = _OUTLINE.T[:, None] * np.array([ships.length_m, ships.width_m])[..., None]
    sine, cosine = np.sin(np.radians(ships.axis_deg))[:, None], np.cos(np.radians(ships.axis_deg))[:, None]
    centres = np.column_stack([ships.lon, ships.lat])[:, None]
    corners = earth.moved(centres, np.stack([along * sine + across * cosine, along * cosine - across * sine], axis=-1))
    shapes = shapely.multipolygons(shapely.polygons(corners)[:, None]) if len(ships) else np.zeros(0, object)
    for index in np.flatnonzero(np.ptp(corners[..., 0], axis=1) > 180):
        whole = shapely.Polygon(np.column_stack([corners[index, :, 0] % 360, corners[index, :, 1]]))
        shapes[index] = shapely.MultiPolygon(list(vectors.polygons(np.array([vectors.wrapped(whole)]))))
    return Layer("hulls", "MultiPolygon", shapes, _SHIP_FIELDS, list(ships))


def footprints(ships: Detections) -> Layer:
    """What was searched in each scene, with its counts, so that empty sea can be told from sea that nobody saw."""
    rows, shapes = [], np.full(len(ships.summaries), None)
    for index, (summary, found) in enumerate(zip(ships.summaries, ships.by_scene(), strict=True)):
        found, ais = found[found.is_ship], summary.ais
        counts = {"ships": len(found), "dark": ais and len(found[found.dark]), "ais_missed": ais and len(ais.missed)}
        rows.append({name: counts[name] if name in counts else getattr(summary, name) for name in _SCENE_FIELDS})
        if summary.footprint:
            shapes[index] = shapely.MultiPolygon(list(shapely.get_parts(shapely.geometry.shape(summary.footprint))))
    return Layer("footprints", "MultiPolygon", shapes, _SCENE_FIELDS, rows)
