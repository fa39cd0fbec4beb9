"""A scene that could show no ship says so, also when only an area of it is asked for."""

import numpy as np
import pytest
from placed import acquisition_of, place
from support import assert_found, sea_with, write_tiff

from sarnets import SarnetsError
from sarnets.geo import coast
from sarnets.readers import gdal
from sarnets.simulate import clutter

SHAPE = (1000, 1600)
MID_OCEAN, LANDES = place((-32, 44)), place((-1.29, 44.3), (800, 500))
"""The second has a beach that is as straight as a swath's edge, with the sea to its west."""
MASKED = "sea has been masked out"


def bbox(where, left, top, right, bottom):
    (west, north), (east, south) = acquisition_of(SHAPE, where).locator.to_lonlat(
        np.array([[left, top], [right, bottom]])
    )
    return west, south, east, north


@pytest.fixture(scope="module")
def land():
    rng = np.random.default_rng(0)
    return (clutter.land(rng, SHAPE) * clutter.speckle(rng, SHAPE)).astype(np.float32)


@pytest.fixture(scope="module")
def is_ashore():
    """At `LANDES`, by the shipped map."""
    locator = acquisition_of(SHAPE, LANDES).locator
    chart = coast.WorldMap().draw(coast.Chart.blank(coast.scene_bounds(locator, 500), 20))
    xy = np.indices(np.array(SHAPE) // 4)[::-1].reshape(2, -1).T * 4 + 2
    x, y = chart.position(locator.to_lonlat(xy)).astype(int).T
    return np.kron(chart.cells[y, x].reshape(np.array(SHAPE) // 4) != coast.SEA, np.ones((4, 4), bool))


@pytest.mark.parametrize("pixels", [(0, 0, 1600, 1000), (700, 300, 1000, 600), (20, 20, 120, 120)])
def test_a_masked_sea_is_an_error_in_an_area_on_the_coast_or_far_off_it(detector, land, tmp_path, pixels):
    ashore = np.arange(SHAPE[1]) > 900 + 80 * clutter.smooth_field(np.random.default_rng(1), SHAPE, 200)
    with pytest.raises(SarnetsError, match=MASKED):
        detector(write_tiff(tmp_path / "a.tif", land * ashore, **MID_OCEAN), bbox=bbox(MID_OCEAN, *pixels))


@pytest.mark.parametrize("pixels", [None, (600, 300, 900, 600), (20, 20, 120, 120)])
def test_the_map_shows_a_masked_sea_beside_even_land_and_a_straight_beach(detector, is_ashore, tmp_path, pixels):
    path = write_tiff(tmp_path / "a.tif", sea_with(SHAPE, []) * is_ashore, **LANDES)
    with pytest.raises(SarnetsError, match=MASKED):
        detector(path, bbox=pixels and bbox(LANDES, *pixels))


def test_masked_land_and_a_swath_that_ends_inland_or_crosses_the_coast_are_no_masked_sea(detector, is_ashore, tmp_path):
    y, x = np.indices(SHAPE)
    for imaged in (~is_ashore, x > 1100, y > 600, x > 600):
        assert not detector(write_tiff(tmp_path / "a.tif", sea_with(SHAPE, []) * imaged, **LANDES)).summary.warning


@pytest.mark.parametrize("is_remote", [False, True])
def test_an_area_at_the_edge_of_a_swath_is_no_masked_sea(detector, land, tmp_path, monkeypatch, is_remote):
    y, x = np.indices(SHAPE)
    path = write_tiff(tmp_path / "a.tif", land * (x + y / 5 > 700), **MID_OCEAN)
    monkeypatch.setattr(gdal, "is_address", lambda _: is_remote)
    warnings = [
        detector(path, bbox=bbox(MID_OCEAN, left, 400, left + 60, 500)).summary.warning for left in (560, 380, 0)
    ]
    assert warnings[0] is None
    assert warnings[1].endswith("of the area is nodata")
    assert warnings[2].startswith("nothing was imaged in the area")


def test_an_area_of_water_at_the_edge_of_a_swath_is_read_alone(detector, tmp_path, monkeypatch):
    pixels = np.uint16(sea_with(SHAPE, [(700, 500, 24, 30)]) * 100) * (np.arange(SHAPE[1]) > 600).astype(np.uint16)
    path, asked, read = write_tiff(tmp_path / "a.tif", pixels, **MID_OCEAN), [], gdal.FileRaster.read
    monkeypatch.setattr(gdal.FileRaster, "read", lambda *given: asked.append(given[2]) or read(*given))
    assert_found(detector(path, bbox=bbox(MID_OCEAN, 640, 450, 740, 550)), [(700, 500)])
    assert max(columns.stop - columns.start for columns in asked) < 800


def test_a_stretch_that_clips_the_speckle_is_warned_of_in_an_area_too(detector, tmp_path):
    sea = sea_with(SHAPE, [])
    low, high = np.percentile(sea, (2, 98))
    path = write_tiff(tmp_path / "a.tif", np.uint8(np.clip((sea - low) / (high - low), 0, 1) * 255), **MID_OCEAN)
    assert "clips the speckle" in detector(path, bbox=bbox(MID_OCEAN, 100, 100, 200, 200)).summary.warning


def test_a_blank_scene_is_an_error_in_an_area_too(detector, tmp_path):
    path = write_tiff(tmp_path / "a.tif", np.zeros(SHAPE, np.uint16), **MID_OCEAN)
    with pytest.raises(SarnetsError, match="every pixel is nodata"):
        detector(path, bbox=bbox(MID_OCEAN, 100, 100, 200, 200))
