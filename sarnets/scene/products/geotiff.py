"""A single raster file: GeoTIFF, COG, SICD and whatever else `gdal.DRIVERS` lists."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from sarnets.errors import InputError
from sarnets.scene import gdal, geolocation
from sarnets.scene.products.base import Product, Request
from sarnets.times import to_utc

_TIME_TAGS = ("ACQUISITION_START_TIME", "ACQUISITIONDATETIME", "NITF_IDATIM")
"""Not TIFFTAG_DATETIME, which is when the file was written."""


def read(request: Request) -> Product | None:
    path = request.path
    if path.is_dir() or path.suffix.lower() == ".zip":
        return None
    raster = gdal.FileRaster(str(path.resolve()), path, request.band, request.threads)
    dataset = raster.dataset
    kind = {"GTiff": "GeoTIFF", "JP2OpenJPEG": "JPEG 2000"}.get(dataset.driver, dataset.driver)
    said = f"{raster.band} {dataset.units[raster.indexes[0] - 1]}".lower()
    # Integers that are named dB have been scaled in some way.
    units = "db" if raster.dtype.kind == "f" and re.search(r"(\b|_)(db|decibels?)(\b|_)", said) else None
    return Product(kind, raster, _time(dataset, path), geolocation.from_dataset(dataset, path), units=units)


def _time(dataset: Any, path: Path) -> datetime | None:
    tags = {name.upper(): value for name, value in dataset.tags().items()}
    for text in (tags[name] for name in _TIME_TAGS if name in tags):
        with suppress(InputError):
            return to_utc(re.sub(r"^(\d{8})(\d{6})$", r"\1T\2", text))
    return time_in_name(path.name)


def time_in_name(name: str) -> datetime | None:
    """The start of the acquisition in a Sentinel-1 name, which most tools keep in the names of their outputs."""
    if found := re.search(r"s1[a-z][-_].*?(\d{8}t\d{6})", name.lower()):
        with suppress(InputError):
            return to_utc(found[1])
    return None
