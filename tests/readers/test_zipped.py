"""A band that is read straight from its zip."""

import zipfile
from contextlib import closing

import numpy as np
import pytest
import rasterio
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from made_products import with_directory_last

from sarnets import SarnetsError
from sarnets._util import zips
from sarnets.readers.packages import Member, Zip
from sarnets.readers.zipped import ZippedRaster
from sarnets.simulate import products

PIXELS = np.random.default_rng(0).integers(1, 500, (300, 211), np.uint16)


def zipped(tmp_path, data, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as archive:
        archive.writestr("a.tif", data)
    return Zip(tmp_path / "a.zip")


@pytest.fixture
def unpacked_bytes(monkeypatch):
    sizes, pieces = [], zips.pieces

    def counted(*arguments):
        for piece in pieces(*arguments[:3], 2**12):
            sizes.append(len(piece))
            yield piece

    monkeypatch.setattr(zips, "pieces", counted)
    return sizes


@pytest.mark.parametrize("directory", ["first", "last", "moved by GDAL"])
def test_a_products_band_is_unpacked_once(detector, simulation, tmp_path, unpacked_bytes, directory):
    safe = products.write_safe(simulation, tmp_path)
    expected, tiff = detector(safe), next(safe.glob("measurement/*"))
    if directory == "last":
        tiff.write_bytes(with_directory_last(simulation.pixels()))
    elif directory == "moved by GDAL":
        with rasterio.open(tiff, "r+") as file:
            file.update_tags(NOTE="longer than it was")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in safe.rglob("*.*"):
            archive.write(path, path.relative_to(tmp_path))
    assert np.array_equal(detector(tmp_path / "a.zip").xyxy, expected.xyxy)
    assert 1 < sum(unpacked_bytes) / tiff.stat().st_size < 1.1


@pytest.mark.parametrize(
    "settings", [{}, {"byteorder": ">"}, {"bigtiff": True}, {"tile": (32, 32)}, {"compression": "zlib"}]
)
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_any_tiff_in_a_zip_gives_its_pixels(tmp_path, settings, method):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, rowsperstrip=7, **settings)
    with closing(zipped(tmp_path, (tmp_path / "a.tif").read_bytes(), method).raster(Member("a.tif"))) as raster:
        assert isinstance(raster, ZippedRaster) == (not {"tile", "compression"} & set(settings))
        with raster.checked():
            assert np.array_equal(raster.read(slice(5, 290), slice(3, 200)), PIXELS[5:290, 3:200])


def test_a_wrong_guess_at_the_layout_is_an_error_and_no_result(tmp_path):
    package = zipped(tmp_path, with_directory_last(PIXELS, slice(None, None, -1)))
    with closing(package.raster(Member("a.tif"), shape=PIXELS.shape)) as raster:  # noqa: SIM117
        with pytest.raises(SarnetsError, match="unpack the zip first"), raster.checked():
            raster.read(slice(None), slice(None))


def test_reads_in_any_order_give_the_members_bytes_in_bounded_memory(tmp_path, monkeypatch, unpacked_bytes):
    monkeypatch.setattr(zips, "_START_BYTES", 2**13)
    monkeypatch.setattr(zips, "_PIECE_BYTES", 2**12)
    data = PIXELS.tobytes()
    package = zipped(tmp_path, data)

    @settings(max_examples=30, deadline=None, derandomize=True, database=None)
    @given(st.lists(st.tuples(st.integers(0, len(data) + 9), st.integers(0, 30_000)), max_size=5))
    def check(reads):
        with package.open(Member("a.tif")) as file:
            for start, size in reads:
                file.seek(start)
                assert file.read(size) == data[start : start + size]
                assert sum(len(piece) for _, piece in file.kept) <= 2**14 + 2**12

    check()
