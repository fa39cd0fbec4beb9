"""The one result type: columns of equal length, and the facts of the scenes that they came from."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sarnets.core.errors import InputError
from sarnets.core.summary import Summary

COLUMNS: dict[str, int | None] = {
    "source": None,
    "time": None,
    "label": None,
    "score": 4,
    **dict.fromkeys(("xmin", "ymin", "xmax", "ymax"), 2),
    **dict.fromkeys(("lon", "lat"), 6),
    **dict.fromkeys(("length_px", "width_px", "angle_deg", "length_m", "width_m", "axis_deg"), 1),
    "on_land": None,
    "mmsi": None,
    "vessel_name": None,
    "ais_distance_m": 1,
    "dark": None,
    "status": None,
    "reason": None,
    "contrast_db": 1,
    "match_probability": 3,
    "ais_length_m": 1,
    "ais_speed_kn": 1,
    "ais_type": None,
    "ais_lon": 6,
    "ais_lat": 6,
    "review": None,
}
"""Every column in order, with the decimals that a measure is written to. Unknown measures are NaN, the rest None."""

NOT_SHIPS = ("land", "structure", "ghost")
"""The statuses of rows that stay in the tables, though no count or picture takes them for ships."""

FLAGS = ("on_land", "dark")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class Detections:
    """A table with a row for each detection, and a NumPy array for each column.

    `found.lon` and `found["lon"]` are a column, `found[found.score > 0.8]` picks rows, and a loop gives a dict for each
    row. The manual's page on outputs lists the columns. Unknown measures are NaN, and the rest None.

    Args:
        xyxy: `[n, 4]` boxes in pixels, as xmin, ymin, xmax, ymax.
        score: `[n]` scores from 0 to 1.
        summaries: The facts of each scene that the rows came from.
        **columns: Any other column, as `n` values or as one for every row.

    Example:
        >>> found = sarnets.Detections([[10, 10, 30, 18], [50, 40, 56, 44]], [0.9, 0.5], label="ship")
        >>> found[found.score > 0.8].xmin.tolist()
        [10.0]
    """

    def __init__(self, xyxy: Any, score: Any, summaries: Sequence[Summary] = (), **columns: Any) -> None:
        self.xyxy = np.asarray(xyxy, float).reshape(-1, 4)
        self.summaries = tuple(summaries)
        self._columns: dict[str, np.ndarray] = {}
        self._set({"score": score, **columns})

    def _set(self, columns: Mapping[str, Any]) -> None:
        for name, given in columns.items():
            if name not in COLUMNS or name in _CORNERS:
                raise InputError(f"Detections has no column {name!r}")
            values = np.asarray(given, None if COLUMNS[name] is None else float)
            values = values.astype(object) if values.dtype.kind == "U" else values
            if name in FLAGS and values.dtype == object and None not in values.ravel().tolist():
                values = values.astype(bool)  # On objects, ~ gives numbers.
            if values.ndim and values.shape != (len(self),):
                raise InputError(f"column {name!r} has shape {values.shape}, for {len(self)} boxes")
            self._columns[name] = values if values.ndim else np.full(len(self), values)

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._column(key)
        rows = np.atleast_1d(np.arange(len(self))[key.astype(bool) if getattr(key, "dtype", None) == "O" else key])
        picked = {name: values[rows] for name, values in self._columns.items()}
        copy = Detections(self.xyxy[rows], summaries=self.summaries, **picked)
        copy._scene = self._scene[rows]
        return copy

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in COLUMNS:
            raise AttributeError(f"Detections has no column {name!r}")
        return self._column(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *COLUMNS]

    def _column(self, name: str) -> np.ndarray:
        if name in _CORNERS:
            return self.xyxy[:, _CORNERS.index(name)]
        if name in self._columns:
            return self._columns[name]
        return np.full(len(self), None if COLUMNS[name] is None else np.nan)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each ship as a dict of plain values, rounded as the files have them. What is unknown is None."""
        columns = [_rounded(self[name], decimals) for name, decimals in COLUMNS.items()]
        rows = zip(*columns, strict=True)
        return (dict(zip(COLUMNS, row, strict=True)) for row in rows)

    @property
    def is_ship(self) -> np.ndarray:
        """Which rows count as ships: all but land, structures and ghosts, unless a person decided otherwise.

        Example:
            >>> ships = found[found.is_ship]
        """
        is_other = np.isin(self.status, NOT_SHIPS) | self.on_land.astype(bool)
        return (self.review == "accepted") | ~(is_other | (self.review == "rejected"))

    @property
    def summary(self) -> Summary:
        """The facts of the one scene that these ships came from. For several scenes, use `summaries`.

        Example:
            >>> found.summary.time
            '2024-05-14T07:52:30Z'
        """
        if len(self.summaries) != 1:
            raise InputError(f"these ships come from {len(self.summaries)} scenes: see `summaries`")
        return self.summaries[0]

    def by_scene(self) -> list["Detections"]:
        """Split a table of many scenes.

        Returns:
            The rows of each of `summaries`, in their order. A scene with no detection has an empty table.

        Example:
            >>> counts = {one.summary.source: one.is_ship.sum() for one in found.by_scene()}
        """
        order = np.argsort(self._scene, kind="stable")
        starts = np.searchsorted(self._scene[order], np.arange(len(self.summaries) + 1))
        return [
            self[order[start:stop]].with_columns(summaries=[summary])
            for summary, (start, stop) in zip(self.summaries, itertools.pairwise(starts), strict=True)
        ]

    @cached_property
    def _scene(self) -> np.ndarray:
        """Each row's place in `summaries`, or -1. Copies are handed it, since two arrays may share a name."""
        if len(self.summaries) == 1:
            return np.zeros(len(self), int)
        places = {summary.source: index for index, summary in enumerate(self.summaries)}
        return np.array([places.get(source, -1) for source in self.source], int)

    def with_columns(self, **columns: Any) -> "Detections":
        """Set columns, in a copy.

        Args:
            **columns: Each column's values, or one value for every row. `summaries` may be given too.

        Returns:
            The same rows, with those columns.

        Example:
            >>> checked = found.with_columns(review="accepted")
        """
        copy = Detections(self.xyxy, self.score, columns.pop("summaries", self.summaries))
        copy._columns |= self._columns
        copy._set(columns)
        if self.summaries and len(copy.summaries) == len(self.summaries):
            copy._scene = self._scene
        return copy

    @classmethod
    def concatenate(cls, parts: Sequence["Detections"]) -> "Detections":
        """Join tables.

        Args:
            parts: The tables, such as those of `Detector.each`.

        Returns:
            All their rows and summaries, in order.

        Example:
            >>> both = sarnets.Detections.concatenate([found, sarnets.detect("scene.tif")])
        """
        if not parts:
            return cls([], [])
        names = {name for part in parts for name in part._columns}
        joined = cls(
            np.concatenate([part.xyxy for part in parts]),
            summaries=[summary for part in parts for summary in part.summaries],
            **{name: np.concatenate([part[name] for part in parts]) for name in names},
        )
        firsts = np.cumsum([0, *(len(part.summaries) for part in parts[:-1])])
        joined._scene = np.concatenate(
            [np.where(part._scene < 0, -1, part._scene + first) for part, first in zip(parts, firsts, strict=True)]
        )
        return joined

    def save(self, path: str | PathLike[str], failed: Mapping[str, str] | None = None) -> None:
        """Write a file, whole or not at all.

        Args:
            path: Ends in `.geojson`, `.gpkg`, `.kml`, `.parquet`, `.csv`, `.json` (COCO results), `.png` or `.html`.
            failed: Inputs that could not be read, and why. `.geojson` and `.html` name them.

        Example:
            >>> sarnets.detect("scene.tif").save("ships.gpkg")
        """
        from sarnets.reports import registry

        registry.save(self, Path(path), failed or {})

    def to_pandas(self) -> Any:
        """Convert to pandas, which needs the `pandas` extra.

        Returns:
            A `pandas.DataFrame` of every row and column, with times in UTC.

        Example:
            >>> counts = found[found.is_ship].to_pandas().groupby("time").size()
        """
        from sarnets.reports import frames

        return frames.to_pandas(self)

    def to_geopandas(self) -> Any:
        """Convert to GeoPandas, which needs the `pandas` extra.

        Returns:
            A `geopandas.GeoDataFrame` of every row and column, with a point in WGS 84 for each row that has a place.

        Example:
            >>> in_utm = found.to_geopandas().to_crs("EPSG:32625")
        """
        from sarnets.reports import frames

        return frames.to_geopandas(self)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        from sarnets.reports import geojson

        return geojson.feature_collection(self)

    def __repr__(self) -> str:
        from sarnets.reports import table

        return table.as_text(self)

    def _repr_png_(self) -> bytes | None:
        from sarnets.reports import png

        return png.encode(self) if len(self.summaries) == 1 else None


def _rounded(values: np.ndarray, decimals: int | None) -> list[Any]:
    if decimals is None:
        return values.tolist()
    return [None if math.isnan(value) else value for value in values.round(decimals).tolist()]
