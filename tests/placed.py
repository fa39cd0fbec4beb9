"""The maritime steps on targets that a test names, so that its result does not hang on what a network finds."""

import numpy as np
import rasterio

from sarnets import maritime
from sarnets.core.detections import Detections
from sarnets.geo.geolocation import AffineLocator
from sarnets.options import Options
from sarnets.radiometry.levels import Tile
from sarnets.readers import Acquisition
from sarnets.scan import evidence


def place(lonlat, xy=(0, 0), pixel_m=10.0):
    """A GeoTIFF's `crs` and `transform`, north up, with the pixel position `xy` at `lonlat`."""
    crs = rasterio.CRS.from_dict(proj="aeqd", lon_0=lonlat[0], lat_0=lonlat[1], datum="WGS84")
    return {"crs": crs, "transform": rasterio.Affine(pixel_m, 0, -xy[0] * pixel_m, 0, -pixel_m, xy[1] * pixel_m)}


def acquisition_of(shape, where, **facts):
    locator = AffineLocator(where["transform"], where["crs"], shape[::-1])
    return Acquisition("scene", "test", (None,), None, locator=locator, pixel_size_m=locator.pixel_size_m(), **facts)


def found_in(amplitude, hulls):
    """What a scan would give for hulls of x, y, length, width and degrees, in pixels."""
    x, y, length, width, degrees = np.reshape(hulls, (-1, 5)).astype(float).T
    sin, cos = np.abs(np.sin(np.radians(degrees))), np.abs(np.cos(np.radians(degrees)))
    half_x, half_y = (length * sin + width * cos) / 2, (length * cos + width * sin) / 2
    xyxy, tile = np.column_stack([x - half_x, y - half_y, x + half_x, y + half_y]), Tile(amplitude)
    ships = Detections(xyxy, np.full(len(x), 0.9), length_px=length, width_px=width, angle_deg=degrees)
    patches = [evidence.Cutout.of(tile, (0, 0), box).patch(box) for box in xyxy]
    return ships, evidence.Evidence((1, 1), patches, tile.cell_means, tile.peaks_4x4)


def judged(amplitude, hulls, where, geometry=None, **options):
    """The rows with every step's columns, and the facts for the summary."""
    steps = maritime.steps_for(acquisition_of(amplitude.shape, where, geometry=geometry), Options(**options))
    return maritime.run(steps, *found_in(amplitude, hulls))[:2]
