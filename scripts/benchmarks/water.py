"""What land, structures and ghosts add to a whole scene, and how many ghosts are marked."""

import dataclasses
import json
import time
import tracemalloc

import cv2
import numpy as np
import rasterio

from sarnets import maritime
from sarnets.core.detections import Detections
from sarnets.geo import coast, geolocation
from sarnets.maritime.size import Size
from sarnets.options import Options
from sarnets.radiometry.levels import CELL_PX, Tile
from sarnets.readers import Acquisition
from sarnets.scan import evidence
from sarnets.simulate import ambiguities

_SIZE_WH = (25_000, 16_700)
_COASTS = {"the Irish Sea": (-5.5, 53.4), "Norway's fjords": (12.5, 66), "the Åland skerries": (20.3, 60)}


def _acquisition(lonlat, size_wh):
    """Placed by a grid of control points, as Sentinel-1 is."""
    crs = rasterio.CRS.from_dict(proj="aeqd", lon_0=lonlat[0], lat_0=lonlat[1], datum="WGS84")
    flat = geolocation.AffineLocator(rasterio.Affine(10, 0, -5 * size_wh[0], 0, -10, 5 * size_wh[1]), crs, size_wh)
    xy = geolocation.grid((0, 0, *size_wh), 15)
    locator = geolocation.GcpLocator(xy, flat.to_lonlat(xy), np.zeros(len(xy)), size_wh)
    return Acquisition("", "", (), None, locator=locator, pixel_size_m=(10, 10), geometry=ambiguities.GEOMETRY)


def _found(tile, hulls):
    length, width, degrees = hulls[:, 2:].T
    sin, cos = np.abs(np.sin(np.radians(degrees))), np.abs(np.cos(np.radians(degrees)))
    half = np.column_stack([length * sin + width * cos, length * cos + width * sin]) / 2
    xyxy = np.hstack([hulls[:, :2] - half, hulls[:, :2] + half])
    ships = Detections(xyxy, np.ones(len(hulls)), length_px=length, width_px=width, angle_deg=degrees)
    patches = [evidence.Cutout.of(tile, (0, 0), box).patch(box) for box in xyxy]
    return ships, evidence.Evidence((1, 1), patches, tile.cell_means, tile.peaks_4x4)


def land(bench):
    """500 detections: 100 on the coast itself, and 400 anywhere. Their pixels are those of simulated ships."""
    rng, scene = np.random.default_rng(0), ambiguities.simulate(0)
    ships, seen = _found(Tile(scene.amplitude), scene.ships[np.arange(500) % len(scene.ships)])
    cells_wh = [-(-side // CELL_PX) for side in _SIZE_WH]
    seen = dataclasses.replace(
        seen, overview=cv2.resize(seen.overview, cells_wh), peaks=cv2.resize(seen.peaks, cells_wh)
    )
    for name, lonlat in _COASTS.items():
        acquisition = _acquisition(lonlat, _SIZE_WH)
        shore = np.concatenate(coast.lines_in(acquisition.locator, coast.WorldMap()))
        xy = np.clip(np.vstack([rng.choice(shore, 100), rng.random((400, 2)) * _SIZE_WH]), 0, _SIZE_WH)
        moves = (xy - ships.xyxy[:, :2]).round()
        patches = [dataclasses.replace(p, corner_xy=p.corner_xy + m) for p, m in zip(seen.patches, moves, strict=True)]
        hulls = {column: ships[column] for column in ("length_px", "width_px", "angle_deg")}
        moved = Detections(ships.xyxy + np.tile(moves, 2), ships.score, **hulls)
        moved_seen = dataclasses.replace(seen, patches=patches)
        moved = moved.with_columns(**Size(acquisition, Options())(moved, moved_seen).columns)
        points = json.dumps({"type": "MultiPoint", "coordinates": acquisition.locator.to_lonlat(xy[-200:]).tolist()})
        path = bench.made(f"structures {lonlat}.geojson", lambda path, text=points: path.write_text(text))
        for title, options in {"": Options(), ", 200 structures": Options(structures=path)}.items():
            seconds, megabytes = _cost(acquisition, options, moved, moved_seen)
            print(f"{name}{title}: {seconds:.2f} s of CPU, {megabytes:.0f} MB", flush=True)


def _cost(acquisition, options, ships, seen):
    """With no tile of the map kept from before. Memory is the peak of what Python and NumPy allocate."""

    def run():
        coast._world_tile.cache_clear()
        steps = [step for step in maritime.steps_for(acquisition, options) if not isinstance(step, Size)]
        maritime.run(steps, ships, seen)

    started = time.process_time()
    run()
    seconds = time.process_time() - started
    tracemalloc.start()
    run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak / 1e6


def ghosts(bench, seeds=range(2000, 2050)):
    """Every ship and every visible ghost is given to the step, whether or not a network would find it."""
    of_ghosts, of_ships = [], []
    for seed in seeds:
        scene = ambiguities.simulate(seed)
        steps = maritime.steps_for(_acquisition((-5, 45), scene.amplitude.shape[::-1]), Options())
        rows, _, _ = maritime.run(steps, *_found(Tile(scene.amplitude), np.vstack([scene.ships, scene.ghosts])))
        of_ships += list(rows.status[: len(scene.ships)] == "ghost")
        of_ghosts += list(rows.status[len(scene.ships) :] == "ghost")
    for name, marked in {"ghosts": of_ghosts, "ships": of_ships}.items():
        print(f"{name} marked as ghosts: {sum(marked)} of {len(marked)}, {np.mean(marked):.2%}")
