"""A user's own folder of images with VOC, COCO or YOLO labels: finding the files, pairing them, and the splits."""

import logging
import os
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from sarnets.errors import InputError
from sarnets.labels import coco, voc, yolo
from sarnets.labels.samples import SPLIT_NAMES, LabelSet, Sample, read_text

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff")

_log = logging.getLogger(__name__)


def list_files(folder: Path) -> list[Path]:
    """Every file below a folder, less hidden ones and what macOS adds to archives."""
    files = []
    for parent, inner, names in os.walk(folder, followlinks=True):
        inner[:] = [name for name in inner if not name.startswith((".", "__MACOSX"))]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def read(folder: Path) -> LabelSet:
    files = list_files(folder)
    images = _Images(folder, [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES])
    class_names: tuple[str, ...] = ()
    samples = _read_voc(files, images) or _read_coco(files, images)
    if not samples:
        class_names = yolo.read_class_names(files)
        samples = _read_yolo(files, images, class_names)
    if not samples:
        raise InputError(f"{folder}: found {len(images.paths)} images, and no VOC, COCO or YOLO labels")

    listed = _listed_splits(files)
    splits: dict[str, dict[Path, Sample]] = defaultdict(dict)

    def split_of(image: Path, origin: Path) -> str:
        return listed.get(image.stem.lower()) or _named_split(origin, folder) or _named_split(image, folder) or "all"

    for sample in samples:
        image = Path(str(sample.image))
        splits[split_of(image, Path(sample.origin))].setdefault(image, sample)
    # A second file of a labelled image's name is a mask or a preview, not a ship-free image.
    taken = {(path.stem.lower(), _named_split(path, folder)) for split in splits.values() for path in split}
    unlabelled = [path for path in images.paths if (path.stem.lower(), _named_split(path, folder)) not in taken]
    for image in unlabelled:
        splits[split_of(image, image)][image] = Sample(image, (), str(image))
    if unlabelled:
        _log.info("%d images have no label file and count as ship-free, such as %s", len(unlabelled), unlabelled[0])
    return LabelSet(str(folder), {name: list(split.values()) for name, split in splits.items()}, class_names)


class _Images:
    def __init__(self, folder: Path, paths: list[Path]) -> None:
        self.folder, self.paths = folder, paths
        self.by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self.by_stem[path.stem.lower()].append(path)

    def named(self, stem: str, labels: Path, hints: tuple[str, ...] = ()) -> Path:
        """The image of a stem. Of several, the one whose folders are most like those of its labels."""
        candidates = self.by_stem.get(stem.lower())
        if not candidates:
            raise InputError(f"{labels}: labels an image {stem!r} that is not in {self.folder}")
        wanted = {part.lower() for part in (*labels.parts, *hints, "images", "jpegimages")}
        split = _named_split(labels, self.folder)
        return max(
            candidates,
            key=lambda path: (_named_split(path, self.folder) == split, sum(p.lower() in wanted for p in path.parts)),
        )


def _read_voc(files: list[Path], images: _Images) -> list[Sample]:
    found = ((path, voc.read(path)) for path in files if path.suffix.lower() == ".xml")
    return [Sample(images.named(path.stem, path), labels, str(path)) for path, labels in found if labels is not None]


def _read_coco(files: list[Path], images: _Images) -> list[Sample]:
    samples = []
    for path in (path for path in files if path.suffix.lower() == ".json"):
        for file, labels in (coco.read(path) or {}).items():
            name = PurePosixPath(file)
            samples.append(Sample(images.named(name.stem, path, name.parts), labels, str(path)))
    return samples


def _read_yolo(files: list[Path], images: _Images, class_names: tuple[str, ...]) -> list[Sample]:
    def is_labels(path: Path) -> bool:
        in_labels_folder = "labels" in (part.lower() for part in path.relative_to(images.folder).parent.parts)
        plausible = path.stem.lower() in images.by_stem or in_labels_folder
        return path.suffix.lower() == ".txt" and plausible and path.name.lower() not in yolo.NAME_FILES

    return [
        Sample(images.named(path.stem, path), yolo.read(path, class_names), str(path), relative=True)
        for path in filter(is_labels, files)
    ]


def _listed_splits(files: list[Path]) -> dict[str, str]:
    """Each stem's split, from lists such as VOC's `ImageSets/Main/train.txt`."""
    splits = {}
    for path in files:
        if path.suffix.lower() == ".txt" and path.stem.lower() in SPLIT_NAMES:
            for line in read_text(path).lower().replace("\\", "/").splitlines():
                name = PurePosixPath(line.strip())
                splits[name.stem if name.suffix in IMAGE_SUFFIXES else name.name] = SPLIT_NAMES[path.stem.lower()]
    return splits


def _named_split(path: Path, folder: Path) -> str | None:
    """The split in a file's folders (`images/val`, `train2017`) or a COCO file's own name."""
    relative = path.relative_to(folder)
    words = re.findall("[a-z]+", str(relative if path.suffix.lower() == ".json" else relative.parent).lower())
    return next((SPLIT_NAMES[word] for word in reversed(words) if word in SPLIT_NAMES), None)
