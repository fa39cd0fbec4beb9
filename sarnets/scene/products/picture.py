"""JPEG, PNG and BMP chips, decoded whole by OpenCV: for a chip that takes less time than opening GDAL."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from sarnets.errors import InputError
from sarnets.quiet import native_logs_hidden
from sarnets.scene.products.base import Product, Request
from sarnets.scene.rasters import ArrayRaster

DRAWING_MARK = b"tEXtSoftware\0sarnets"
"""In the pictures that we write, so that a folder's results are not taken for its scenes."""

_KINDS = {b"\xff\xd8": "JPEG", b"\x89P": "PNG", b"BM": "BMP"}
_MAX_FILE_BYTES = 32 * 2**20
_MAX_PNG_PIXELS = 64 * 10**6


def is_our_drawing(path: Path) -> bool:
    if path.suffix.lower() == ".png":
        with suppress(OSError), path.open("rb") as file:
            return DRAWING_MARK in file.read(64)
    return False


def read(request: Request) -> Product | None:
    """None also for a picture that is large or has georeferencing beside it, which is GDAL's to read."""
    path = request.path
    if not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES or Path(f"{path}.aux.xml").exists():
        return None
    with path.open("rb") as file:
        start = file.read(24)
        kind = _KINDS.get(start[:2])
        # A flat PNG packs a thousandfold, so its file's size says little.
        if kind is None or (
            kind == "PNG" and int.from_bytes(start[16:20]) * int.from_bytes(start[20:]) > _MAX_PNG_PIXELS
        ):
            return None
        data = np.frombuffer(start + file.read(), np.uint8)
    try:
        with native_logs_hidden() as logs:
            pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        raise InputError(f"{path}: is a {kind} too large to decode: save it as a GeoTIFF") from error
    # libjpeg fills in what is missing with grey, and says so only in its log.
    if pixels is None or b"premature end" in logs.lower():
        raise InputError(f"{path}: is a damaged or truncated {kind}")
    if pixels.ndim == 3:
        colours, alpha = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), pixels[..., 3:]
        # A BMP's fourth byte is often padding.
        pixels = colours if alpha.all() or kind == "BMP" else np.ma.masked_array(colours, np.repeat(alpha == 0, 3, 2))
    return Product(kind, ArrayRaster(pixels, request.band, str(path)))
