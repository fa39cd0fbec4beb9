"""The fixed division of ship-free images, shared by the scripts that train and that measure."""

from pathlib import Path

from sarnets import labels

_FIFTHS = {"train": (0, 1, 2), "validation": (3,), "test": (4,)}


def land(data: Path, split: str) -> list[Path]:
    return _part(sorted((data / "ship_free").rglob("*.png")), split)


def sea(data: Path, split: str) -> list[Path]:
    _, samples = labels.read(data / "ls_ssdd_sample").for_scoring()
    return _part(sorted(sample.image for sample in samples if not sample.labels), split)


def _part(paths: list[Path], split: str) -> list[Path]:
    return [path for index, path in enumerate(paths) if index % 5 in _FIFTHS[split]]
