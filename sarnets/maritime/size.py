"""Hulls measured in another frame: stored pixels, or metres on the ground."""

import numpy as np

from sarnets import boxes
from sarnets.detections import Detections
from sarnets.scene.source import Scene


def mapped_hulls(hull: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`[n, 3]` length, width and degrees clockwise from up, after `[..., 2, 2]` maps to a frame of right and down."""
    angle = np.radians(hull[:, 2])
    along = (matrix @ np.stack([np.sin(angle), -np.cos(angle)], axis=-1)[..., None])[..., 0]
    stretch = np.linalg.norm(along, axis=-1)
    # The area scales by the determinant, which leaves the width at right angles to the new axis.
    width = hull[:, 1] * np.abs(np.linalg.det(matrix)) / stretch
    return np.column_stack([hull[:, 0] * stretch, width, np.degrees(np.arctan2(along[:, 0], -along[:, 1])) % 180])


def on_the_ground(ships: Detections, scene: Scene) -> Detections:
    """The ships with as much of their place, size and axis as the scene lets us know."""
    if not scene.pixel_size_m:
        return ships
    hull = np.column_stack([ships.length_px, ships.width_px, ships.angle_deg])
    if not scene.locator:
        length, width, _ = mapped_hulls(hull, np.diag(scene.pixel_size_m)).T
        return ships.with_columns(length_m=length, width_m=width)
    xy = boxes.centre_xy(ships.xyxy)
    lon, lat = scene.locator.to_lonlat(xy).T
    length, width, axis = mapped_hulls(hull, scene.locator.metres_per_pixel(xy) * [[1], [-1]]).T
    return ships.with_columns(lon=lon, lat=lat, length_m=length, width_m=width, axis_deg=axis)
