"""Labelled images, whatever format they came in."""

import enum
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from sarnets.core import boxes
from sarnets.core.errors import InputError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class Role(enum.Enum):
    """What a label says of its place.

    Attributes:
        SHIP: A ship, to be found.
        IGNORED: A crowd, or a ship that is hard to be sure of: neither to find it nor to miss it counts.
        REJECTED: Known to be no ship, though it looks like one: a hard negative.

    Example:
        >>> buoy = sarnets.labels.Label.point("ship", 120, 48, sarnets.labels.Role.REJECTED)
    """

    SHIP = enum.auto()
    IGNORED = enum.auto()
    REJECTED = enum.auto()


@dataclass(frozen=True)
class Label:
    """One labelled object, in pixels.

    Args:
        name: Its class.
        xyxy: Its box, as xmin, ymin, xmax, ymax.
        rotated_box: The `[4, 2]` corners of the hull.
        polygon: The `[n, 2]` points of its outline.
        has_size: False for a point, whose box has no area.
        role: Whether it is a ship, is to be ignored, or is known to be no ship.

    Example:
        >>> label = sarnets.labels.Label("ship", (10, 10, 30, 18))
    """

    name: str
    xyxy: tuple[float, ...]
    rotated_box: np.ndarray | None = None
    polygon: np.ndarray | None = None
    has_size: bool = True
    role: Role = Role.SHIP

    @classmethod
    def point(cls, name: str, x: float, y: float, role: Role = Role.SHIP) -> "Label":
        return cls(name, (x, y, x, y), has_size=False, role=role)

    def scaled(self, scale_xy: np.ndarray) -> "Label":
        corners, polygon = (None if shape is None else shape * scale_xy for shape in (self.rotated_box, self.polygon))
        xyxy = np.multiply(self.xyxy, np.tile(scale_xy, 2))
        return replace(self, xyxy=tuple(xyxy.tolist()), rotated_box=corners, polygon=polygon)


class Labelled(NamedTuple):
    """What a file says of one image."""

    labels: tuple[Label, ...]
    size_wh: tuple[float, float] | None = None


@dataclass(frozen=True)
class Sample:
    """An image and its labels.

    Args:
        image: Its file, or its pixels.
        labels: The ships.
        origin: The file that the labels came from, for messages.
        frame_wh: The image's size in the labels' coordinates, where they state one: (1, 1) for YOLO's fractions.
        doubts_frame: Whether that size is often wrong, as VOC's is. It then counts only in the image's proportions.
        inshore: Whether it shows a shore, where the data set says.
        offset_px: How far right and down of their labels this data set's ships lie.
        is_detected: Whether the boxes are a model's own results.
        ignored: The labels whose role is `IGNORED`.
        rejected: Those whose role is `REJECTED`.
        area: A shapely geometry in pixels, where only that part of the image was labelled.
        settings: The fields of `Options` that the image is to be read with, such as `band` and `units`.

    Example:
        >>> sample = sarnets.labels.read(Path("my-chips")).splits["all"][0]
        >>> print(sample.image, sample.xyxy)
    """

    image: Path | np.ndarray
    labels: tuple[Label, ...]
    origin: str
    frame_wh: tuple[float, float] | None = None
    doubts_frame: bool = False
    inshore: bool | None = None
    offset_px: float = 0.0
    is_detected: bool = False
    ignored: tuple[Label, ...] = ()
    rejected: tuple[Label, ...] = ()
    area: Any = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, image: Path | np.ndarray, labels: Iterable[Label], origin: object, **fields: Any) -> "Sample":
        """A sample from labels of every role. One that is given twice counts once."""
        distinct = {_identity(label): label for label in labels}.values()
        ships, ignored, rejected = (tuple(label for label in distinct if label.role is role) for role in Role)
        return cls(image, ships, str(origin), ignored=ignored, rejected=rejected, **fields)

    @property
    def name(self) -> str:
        return self.image.name if isinstance(self.image, Path) else self.origin

    @property
    def xyxy(self) -> np.ndarray:
        return boxes_of(self.labels)

    def covers(self, xy: np.ndarray) -> np.ndarray:
        """Which of `[n, 2]` pixel positions lie where the image was labelled."""
        if self.area is None:
            return np.ones(len(xy), bool)
        import shapely

        return shapely.intersects_xy(self.area, xy)

    def read_as(self, **settings: Any) -> "Sample":
        """A copy in which the settings that are not None take the place of its own."""
        given = {name: value for name, value in settings.items() if value is not None}
        return replace(self, settings={**self.settings, **given})

    def fitted(self, size_wh: tuple[int, int]) -> "Sample":
        """The sample in the pixels of its image, with boxes cut to its edges."""
        if self.labels and self.xyxy.max() <= 1.5 and self.frame_wh != (1, 1):
            raise InputError(f"{self.origin}: the boxes of {self.name} are fractions of its sides: give them in pixels")
        ships, ignored, rejected = (self._fit(some, size_wh) for some in (self.labels, self.ignored, self.rejected))
        return replace(self, labels=ships, ignored=ignored, rejected=rejected, frame_wh=None)

    def _fit(self, labels: Sequence[Label], size_wh: tuple[int, int]) -> tuple[Label, ...]:
        if labels and self._was_resized(size_wh):
            labels = [label.scaled(np.divide(size_wh, self.frame_wh or size_wh)) for label in labels]
        given = np.sort(boxes_of(labels).reshape(-1, 2, 2), axis=1).reshape(-1, 4)
        clipped, has_size = np.clip(given, 0, size_wh * 2), np.array([label.has_size for label in labels], bool)
        with np.errstate(all="ignore"):
            area = boxes.area(given)
            is_inside = np.where(has_size, boxes.area(clipped) > 0.1 * area, np.all(clipped == given, axis=1))
        for index in np.flatnonzero(~is_inside):
            is_flat = has_size[index] and not area[index] > 0
            cause = "has no area" if is_flat else "lies outside its {} × {} image".format(*size_wh)
            box = [round(value, 1) for value in given[index].tolist()]
            raise InputError(f"{self.origin}: box {index + 1} of {self.name}, {box}, {cause}")
        return tuple(replace(label, xyxy=tuple(box)) for label, box in zip(labels, clipped.tolist(), strict=True))

    def _was_resized(self, size_wh: tuple[int, int]) -> bool:
        if self.frame_wh is None or self.frame_wh == size_wh:
            return False
        if self.frame_wh != size_wh[::-1]:
            scale_x, scale_y = np.divide(size_wh, self.frame_wh)
            return not self.doubts_frame or abs(scale_x / scale_y - 1) < 0.005
        if isinstance(self.image, Path) and _is_shown_turned(self.image):
            raise InputError(
                f"{self.origin}: labels {self.name} as it is stored, and not as its EXIF orientation shows it: "
                "remove that tag from the image"
            )
        return False  # Its writer took rows and columns for width and height.


def boxes_of(labels: Sequence[Label]) -> np.ndarray:
    return np.array([label.xyxy for label in labels], float).reshape(-1, 4)


def _identity(label: Label) -> tuple:
    """Two hulls that cross can share a box."""
    shapes = (shape.tobytes() for shape in (label.rotated_box, label.polygon) if shape is not None)
    return label.name, label.role, label.xyxy, *shapes


def _is_shown_turned(image: Path) -> bool:
    from PIL import ExifTags, Image

    if image.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        return False
    with Image.open(image) as picture:
        return picture.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)


@dataclass(frozen=True)
class LabelSet:
    """Labelled images by split, as `sarnets.labels.read` gives them.

    Args:
        source: Where they were read from, for messages.
        splits: The samples of each split. A folder that names no splits has the one split "all".
        declared_classes: The classes in the data set's own order, where it lists them.

    Example:
        >>> train, validation = sarnets.labels.read(Path("my-chips")).for_training()
    """

    source: str
    splits: dict[str, list[Sample]]
    declared_classes: tuple[str, ...] = field(default=())

    @property
    def class_names(self) -> tuple[str, ...]:
        used = {label.name for samples in self.splits.values() for sample in samples for label in sample.labels}
        return (*self.declared_classes, *sorted(used - set(self.declared_classes))) or ("ship",)

    def read_as(self, **settings: Any) -> "LabelSet":
        """A copy whose samples are all `read_as` these settings."""
        splits = {name: [sample.read_as(**settings) for sample in some] for name, some in self.splits.items()}
        return replace(self, splits=splits)

    def for_scoring(self, split: str | None = None) -> tuple[str, list[Sample]]:
        """The named split, or by default the one that was held out. A folder without splits is scored whole."""
        if set(self.splits) == {"all"} and split in (None, "all"):
            return "all", self.splits["all"]
        if split is None and not {"test", "validation"} & self.splits.keys() and self.splits.get("train"):
            return "train", self.splits["train"]
        name = split or ("test" if "test" in self.splits else "validation")
        name = SPLIT_NAMES.get(name.lower(), name.lower())
        splits = self.splits
        if "validation" not in splits and {"train", "all"} & set(splits):
            splits = {**splits, **dict(zip(("train", "validation"), self.for_training(), strict=True))}
        if not splits.get(name):
            raise InputError(f"{self.source}: has no split {split!r}, only {', '.join(splits)}")
        return name, splits[name]

    def for_training(self) -> tuple[list[Sample], list[Sample]]:
        """Samples to train and to validate on. Without a validation split, a fixed tenth is set aside."""
        train = [*self.splits.get("train", []), *self.splits.get("all", [])]
        if not train:
            raise InputError(f"{self.source}: has no train split, only {', '.join(self.splits)}")
        if "validation" in self.splits:
            return train, self.splits["validation"]
        order = shuffled(train)
        return order[len(train) // 10 :], order[: len(train) // 10]


def turned(name: str, xyxy: Sequence[float], degrees: float) -> Label:
    """A box that is turned clockwise about its centre, as CVAT and roLabelImg store a rotated one."""
    box = np.array(xyxy)
    corners = cv2.boxPoints((boxes.centre_xy(box).tolist(), boxes.size_wh(box).tolist(), degrees))
    return Label(name, (*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()), corners)


def class_name(text: object) -> str:
    return str(text).strip().casefold()


def outline_or_none(points: np.ndarray) -> np.ndarray | None:
    """Many exporters give the upright box as the polygon, which says nothing of the hull."""
    return None if all(len(np.unique(axis)) <= 2 for axis in points.T) else points


def shuffled(samples: Iterable[Sample], seed: int = 0) -> list[Sample]:
    """An order that depends on the names and the seed alone, so it is the same on every machine."""
    return sorted(samples, key=lambda sample: hashlib.sha256(f"{seed} {sample.name}".encode()).digest())


def split_7_2_1(samples: Iterable[Sample], seed: int = 0) -> dict[str, list[Sample]]:
    """The papers' random split into train, validation and test."""
    order = shuffled(samples, seed)
    first, second = round(len(order) * 0.7), round(len(order) * 0.9)
    return {"train": order[:first], "validation": order[first:second], "test": order[second:]}
