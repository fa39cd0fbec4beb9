"""Products as the agencies deliver them: which reader a path needs, and which paths in a folder are scenes."""

import importlib
import os
from pathlib import Path

from sarnets.errors import InputError, MissingFileError
from sarnets.scene.products.base import Product, Request

__all__ = ["Product", "Request", "find_scenes", "open_product"]

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp")
SCENE_SUFFIXES = (*PICTURE_SUFFIXES, ".tif", ".tiff", ".nitf", ".ntf", ".jp2", ".zip")

_READERS = ("picture", "sentinel1", "gaofen3", "geotiff")
"""Modules whose `read(request)` gives a product, or None for a path of another kind. The first to answer wins."""


def open_product(request: Request) -> Product:
    path = request.path
    try:
        if not path.exists():
            raise MissingFileError(f"{path}: no such file or folder")
        if not path.is_dir() and not (path.is_file() and path.stat().st_size):
            raise InputError(f"{path}: is empty")
        for reader in _READERS:
            if product := importlib.import_module(f"{__name__}.{reader}").read(request):
                return product
    except OSError as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
    raise InputError(f"{path}: holds no Sentinel-1 or Gaofen-3 product")


def _is_product(names: list[str]) -> bool:
    lower = [name.lower() for name in names]
    return "manifest.safe" in lower or "measurement" in lower or any(name.endswith(".meta.xml") for name in lower)


def find_scenes(path: Path, leave_out: Path | None = None) -> list[Path]:
    """The path itself if it is a file or a product's folder, and else every scene below it, less one folder."""
    if not path.is_dir():
        return [path]
    scenes = []
    unwanted = leave_out and leave_out.resolve()

    def unreadable(error: OSError) -> None:
        scenes.append(Path(error.filename))  # So that it is reported when its turn comes.

    for parent, inner, names in os.walk(path, onerror=unreadable):
        links = [Path(parent, name) for name in inner if Path(parent, name).is_symlink()]
        if _is_product(inner + names):
            scenes.append(Path(parent))
            inner.clear()
            continue
        inner[:] = [n for n in inner if not n.startswith((".", "__MACOSX")) and Path(parent, n).resolve() != unwanted]
        scenes += [link for link in links if _is_product([entry.name for entry in link.iterdir()])]
        scenes += [Path(parent, name) for name in names if name.lower().endswith(SCENE_SUFFIXES) and name[0] != "."]
    if not scenes:
        raise InputError(f"{path}: has no scenes in it")
    return sorted(scenes)
