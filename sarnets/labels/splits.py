"""Which split an image of a user's folder is in: by lists, a YAML's keys, or the names of folders and files."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from sarnets.labels import yolo
from sarnets.labels.samples import IMAGE_SUFFIXES, SPLIT_NAMES, Sample
from sarnets.labels.text import read_text

_HELD_OUT_FIRST = ("test", "validation", "train")

_log = logging.getLogger(__name__)


def named(path: Path, folder: Path) -> str | None:
    """The split in a file's folders (`images/val`, `train2017`) or a JSON or CSV file's name. `train_test` is none."""
    relative = path.relative_to(folder)
    for part in reversed((relative if path.suffix.lower() in (".json", ".csv") else relative.parent).parts):
        if found := {SPLIT_NAMES[word] for word in re.findall("[a-z]+", part.lower()) if word in SPLIT_NAMES}:
            return found.pop() if len(found) == 1 else None
    return None


def endings(parts: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Of a path, from the whole to its last part alone."""
    return [parts[first:] for first in range(len(parts))]


class Splitter:
    def __init__(self, folder: Path, files: list[Path]) -> None:
        self.folder = folder
        self.listed: dict[tuple[str, ...], set[str]] = defaultdict(set)
        """The splits of each ending of a listed path."""
        self.folders: list[tuple[Path, str]] = []
        for path in files:
            split = SPLIT_NAMES.get(path.stem.lower().removeprefix("autosplit_"))
            # VOC has lists for its other tasks too.
            for_detection = path.parent.parent.name.lower() != "imagesets" or path.parent.name.lower() == "main"
            if split and path.suffix.lower() == ".txt" and for_detection:
                self._add_list(path, split)
            for key, value in yolo.read_settings(path).items():
                for entry in (value if isinstance(value, list) else [value]) if key in SPLIT_NAMES and value else ():
                    self._add_entry(path.parent, str(entry), SPLIT_NAMES[key])

    def _add_list(self, path: Path, split: str) -> None:
        for line in read_text(path).lower().replace("\\", "/").splitlines():
            name = PurePosixPath(line.strip())
            for ending in endings((*name.parent.parts, name.stem if name.suffix in IMAGE_SUFFIXES else name.name)):
                self.listed[ending].add(split)

    def _add_entry(self, beside: Path, entry: str, split: str) -> None:
        """A YAML's paths are often another machine's, so the longest ending that exists here counts."""
        parts = tuple(part for part in entry.replace("\\", "/").split("/") if part not in ("", ".", ".."))
        paths = (root.joinpath(*ending) for ending in endings(parts) for root in (beside, self.folder))
        if path := next(filter(Path.exists, paths), None):
            self.folders.append((path, split)) if path.is_dir() else self._add_list(path, split)

    def _claims(self, image: Path, origins: Iterable[Path]) -> set[str]:
        for ending in endings(tuple(part.lower() for part in (*image.parent.parts, image.stem))):
            if ending in self.listed:
                return self.listed[ending]
        by_yaml = {split for path, split in self.folders if image.is_relative_to(path)}
        by_labels = {named(origin, self.folder) for origin in origins} - {None}
        return set(filter(None, by_yaml or by_labels or [named(image, self.folder)]))

    def divide(self, samples: dict[Path, Sample], origins: dict[Path, list[Path]]) -> dict[str, list[Sample]]:
        """Each image goes into one split. Where it is named for several, the held-out one wins."""
        claims = {image: self._claims(image, origins.get(image, ())) for image in samples}
        shared = [image for image, some in claims.items() if "train" in some and len(some) > 1]
        has_train = any(some == {"train"} for some in claims.values())
        if shared and not has_train:
            return {"all": list(samples.values())}
        if shared:
            _log.warning("%d images are in train and another split, and are not trained on: %s", len(shared), shared[0])

        # Beside a named train split, other images may well be unlabelled yet, or the scenes that test chips came from.
        otherwise = "unlisted" if has_train else "all"
        splits: dict[str, list[Sample]] = defaultdict(list)
        for image, sample in samples.items():
            splits[next((name for name in _HELD_OUT_FIRST if name in claims[image]), otherwise)].append(sample)
        if unlisted := splits.get("unlisted"):
            advice = "give any that are ship-free as --negatives"
            _log.warning(
                "%d images are in no split, and are left out (%s): %s", len(unlisted), advice, unlisted[0].image
            )
        return dict(splits)
