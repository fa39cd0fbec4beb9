"""A user's own folder of labelled images and scenes: finding the files, and pairing them."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from sarnets import readers
from sarnets.core.errors import InputError
from sarnets.labels import coco, dota, mapped, results, splits, unread, voc, yolo
from sarnets.labels.samples import IMAGE_SUFFIXES, Labelled, LabelSet, Sample, boxes_of
from sarnets.readers.picture import is_our_drawing

FORMATS_IN_WORDS = "GeoJSON, VOC, COCO, YOLO, DOTA or xView3"

_RUN_FILES = {"recipe.json", "evaluation.json", "args.yaml", ".sarnets"}
"""A folder with one of these holds our results or Ultralytics', whose plots are not training images."""

_KINDS_OF_FOLDER = {"images", "jpegimages", "labels", "annotations", dota.FOLDER}
"""Folders that part images from their labels, and do not tell one image from another."""

_PICTURES = (".jpg", ".jpeg", ".png", ".bmp")

_log = logging.getLogger(__name__)


def list_files(folder: Path) -> list[Path]:
    """Every file below a folder, less hidden ones, runs, and what macOS adds to archives. A product counts as one."""
    files = []
    for parent, inner, names in os.walk(folder, onerror=_refuse, followlinks=True):
        if Path(parent) != folder and _RUN_FILES & {*names, *inner}:
            inner.clear()
            continue
        inner[:] = [
            name for name in inner if name not in ("runs", "lost+found") and not name.startswith((".", "__MACOSX"))
        ]
        mapped_stems = {_stem(Path(name)) for name in names if name.lower().endswith(mapped.SUFFIXES)}
        products = [name for name in inner if _is_product(Path(parent, name), mapped_stems)]
        inner[:] = [name for name in inner if name not in products]
        files += [Path(parent, name) for name in (*names, *products) if not name.startswith(".")]
    return sorted(files)


def _is_product(folder: Path, mapped_stems: set[str]) -> bool:
    if folder.suffix.lower() == ".safe":
        return True
    return folder.name.lower() in mapped_stems and any(folder.iterdir()) and readers.find_scenes(folder) == [folder]


def _stem(path: Path) -> str:
    """What a scene and its labels share, for `x.SAFE.zip` too."""
    return path.stem.lower().removesuffix(".safe")


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: cannot be read: {error.strerror}") from error


def read_pair(file: Path) -> LabelSet:
    """One scene and the labels beside it, given either. Or our results, and the scenes beside them that they name."""
    beside = sorted(file.parent.iterdir())
    files = [path for path in beside if _stem(path) == _stem(file)]
    if not _scenes(files):
        files = [file, *(path for path in _scenes(beside) if path.is_file() or _is_product(path, set()))]
    if not _scenes(files):
        raise InputError(f"{file}: has no scene beside it: put the two in one folder")
    return replace(read(file.parent, files), source=str(file))


def read(folder: Path, files: list[Path]) -> LabelSet:
    images = _Images(folder, [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES])
    # Where an image is labelled in several formats, the first counts.
    found = _read_voc(files, images)
    found += _unless_labelled(_read_coco(files, images), found, folder)
    from_text, class_names = _read_text(files, images, found)
    chips = found + from_text
    found = chips + list(_read_mapped(files, folder, chips))

    samples: dict[Path, Sample] = {}
    origins: dict[Path, list[Path]] = defaultdict(list)
    for sample in found:
        image = Path(str(sample.image))
        first = samples.setdefault(image, sample)
        if (len(first.labels), len(first.rejected)) != (len(sample.labels), len(sample.rejected)):
            raise InputError(f"{image}: {first.origin} and {sample.origin} disagree on its ships: keep one of them")
        origins[image].append(Path(sample.origin))

    # A second file of a labelled image's name is a mask or a preview, not a ship-free image.
    taken = {_identity(path, folder) for path in samples}
    others = [path for path in images.paths if path not in samples]
    namesakes = {path for path in others if _identity(path, folder) in taken}
    if namesakes:
        _log.info(
            "%d images share a labelled image's name and are left out, such as %s", len(namesakes), min(namesakes)
        )
    unlabelled = {path for path in others if path not in namesakes and not is_our_drawing(path)}
    if chips or not found:
        unread.refuse_labels_of(unlabelled, sorted(set(files) - {Path(sample.origin) for sample in found}), folder)
    if not found:
        raise InputError(f"{folder}: found {len(images.paths)} images, and no {FORMATS_IN_WORDS} labels")
    if not chips:
        # Sets of chips leave out the label files of empty ones. A scene without one has not been looked at yet.
        if waiting := [path for path in _scenes(files) if _identity(path, folder) not in taken]:
            _log.warning("%d scenes have no labels and are left out, such as %s", len(waiting), waiting[0])
        unlabelled = set()
    samples |= {image: Sample(image, (), str(image)) for image in sorted(unlabelled)}
    divided = splits.Splitter(folder, files).divide(samples, origins)
    if used := unlabelled - {sample.image for sample in divided.get("unlisted", ())}:
        _log.info("%d images have no label file and count as ship-free, such as %s", len(used), min(used))
    return LabelSet(str(folder), divided, class_names)


class _Images:
    def __init__(self, folder: Path, paths: list[Path]) -> None:
        self.folder, self.paths = folder, paths
        self.by_stem: dict[str, list[Path]] = defaultdict(list)
        self.by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in paths:
            self.by_stem[_stem(path)].append(path)
        for stem, namesakes in self.by_stem.items():
            for path in namesakes if len(namesakes) > 1 else ():
                for ending in splits.endings(self._place(path.parent)):
                    self.by_ending[(*ending, stem)].append(path)

    def _place(self, folder: Path, inner: Sequence[str] = ()) -> tuple[str, ...]:
        """Alike for `images/3/5` and `labels/3/5`."""
        parts = (part.lower() for part in (*folder.relative_to(self.folder).parts, *inner))
        return tuple(part for part in parts if part not in _KINDS_OF_FOLDER)

    def stem_of(self, labels: Path) -> str:
        """Of the image that `a.txt` or `a.jpg.txt` labels."""
        stem = _stem(labels)
        return Path(stem).stem if stem not in self.by_stem and stem.endswith(IMAGE_SUFFIXES) else stem

    def named(self, stem: str, labels: Path, hints: tuple[str, ...] = ()) -> Path:
        """The image of a stem. Of several, the one whose folders are most like those of its labels.

        `hints` are the parts of the image's path, where the labels give one.
        """
        candidates = self.by_stem.get(stem.lower())
        if not candidates:
            raise InputError(f"{labels}: labels an image {stem!r} that is not in {self.folder}")
        if len(candidates) == 1:
            return candidates[0]
        wanted = {part.lower() for part in (*labels.parts, *hints, "images", "jpegimages")}
        split = splits.named(labels, self.folder)

        place = self._place(labels.parent, hints[:-1])

        def likeness(path: Path) -> tuple[bool, bool, int]:
            same_split = split is not None and splits.named(path, self.folder) == split
            return same_split, self._place(path.parent) == place, sum(part.lower() in wanted for part in path.parts)

        for ending in splits.endings(place):
            alike = self.by_ending.get((*ending, stem.lower()), ())
            if alike := [path for path in alike if split is None or splits.named(path, self.folder) in (split, None)]:
                return max(alike, key=likeness)
        return max(candidates, key=likeness)


def _stems(samples: list[Sample]) -> set[str]:
    return {Path(sample.name).stem.lower() for sample in samples}


def _identity(image: Any, folder: Path) -> tuple[str, str | None]:
    """What an image shares with its masks, previews and copies, but not with its namesake in another split."""
    return _stem(image), splits.named(image, folder)


def _unless_labelled(samples: list[Sample], labelled: list[Sample], folder: Path) -> list[Sample]:
    known = {_identity(sample.image, folder) for sample in labelled}
    return [sample for sample in samples if _identity(sample.image, folder) not in known]


def _read_voc(files: list[Path], images: _Images) -> list[Sample]:
    found = ((path, voc.read(path)) for path in files if path.suffix.lower() == ".xml")
    samples = _samples([(images.named(images.stem_of(path), path), some, path) for path, some in found if some])
    return [replace(sample, doubts_frame=True) for sample in samples]


def _read_coco(files: list[Path], images: _Images) -> list[Sample]:
    samples = []
    for path in (path for path in files if path.suffix.lower() == ".json"):
        found = [(PurePosixPath(file), some) for file, some in (coco.read(path) or {}).items()]
        samples += _samples([(images.named(name.stem, path, name.parts), some, path) for name, some in found])
    return samples


def _samples(found: list[tuple[Path, Labelled, Path]]) -> list[Sample]:
    """From one writer's images, labels and files. Where its boxes pass the sizes that it states, those mean nothing."""
    are_sizes_sound = all(
        (boxes_of(labels)[:, :2] < size_wh).all() for _, (labels, size_wh), _ in found if size_wh is not None
    )
    return [
        Sample.of(image, labels, path, frame_wh=size_wh if are_sizes_sound else None)
        for image, (labels, size_wh), path in found
    ]


def _scenes(files: list[Path]) -> list[Path]:
    scenes = (path for path in files if path.suffix.lower() in readers.SCENE_SUFFIXES or path.is_dir())
    # Beside a product, a picture of its name is a preview.
    return sorted(
        filter(lambda path: not is_our_drawing(path), scenes), key=lambda path: path.suffix.lower() in _PICTURES
    )


def _read_mapped(files: list[Path], folder: Path, labelled: list[Sample]) -> Iterator[Sample]:
    """A map file labels the scene of its stem. Under any other name, our results label the scenes that they name."""
    scenes, known = _Images(folder, _scenes(files)), {sample.image for sample in labelled}
    found: list[tuple[Path, Path, results.Part]] = []
    for path in filter(mapped.is_map, files):
        has_scene = scenes.stem_of(path) in scenes.by_stem
        parts = results.by_scene(mapped.read(path)) if has_scene or results.is_ours(path) else {}
        for source, part in parts.items():
            if has_scene and len(parts) == 1:
                found.append((path, scenes.named(scenes.stem_of(path), path), part))
            elif part.is_reviewed or (not labelled and _stem(source) in scenes.by_stem):
                found.append((path, scenes.named(_stem(source), path, source.parts), part))
    # What a person decided is never passed over, while a run's bare results give way to any other labels.
    for path, scene, part in sorted(found, key=lambda one: (one[2].is_bare, _stem(one[0]) != _stem(one[1]))):
        if not (part.is_bare and scene in known):
            known.add(scene)
            yield results.to_sample(part, scene, path)


def _read_text(files: list[Path], images: _Images, labelled: list[Sample]) -> tuple[list[Sample], tuple[str, ...]]:
    """The samples of YOLO's and DOTA's files, and the classes in the order of the data set's first list of them."""
    known_stems, known = _stems(labelled), {sample.image for sample in labelled}

    def is_labels(path: Path) -> bool:
        if path.suffix.lower() != ".txt" or path.name.lower() in yolo.NAME_FILES:
            return False
        if (stem := images.stem_of(path)) in known_stems:
            return any(image.parent == path.parent and image not in known for image in images.by_stem[stem])
        parents = {part.lower() for part in path.relative_to(images.folder).parent.parts}
        return stem in images.by_stem or bool(parents & {"labels", dota.FOLDER})

    paths = list(filter(is_labels, files))
    lists = {path.parent: names for path in files[::-1] if paths and (names := yolo.read_class_names(path))}
    first = lists[min(lists)] if lists else ()
    settings = list(filter(None, map(yolo.read_settings, files)))
    has_keypoints = any("kpt_shape" in some for some in settings)
    samples = []
    for path in paths:
        image = images.named(images.stem_of(path), path)
        if dota.is_dota(path):
            samples.append(Sample.of(image, dota.read(path), path))
            continue
        # LabelImg writes a list in each folder, each in its own order.
        names = next((lists[parent] for parent in path.parents if parent in lists), first)
        samples.append(Sample.of(image, yolo.read(path, names, has_keypoints), path, frame_wh=(1, 1)))
    if not any(some.get("names") for some in settings):
        # LabelImg's list starts with fifteen examples, which nobody uses.
        used = {label.name for sample in samples for label in sample.labels}
        first = tuple(name for name in first if name in used)
    return samples, first
