"""A model on a labelled split."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from typing import Any

from sarnets.detector import Detector
from sarnets.errors import InputError
from sarnets.evaluation import metrics
from sarnets.evaluation.metrics import Scored
from sarnets.labels import Sample
from sarnets.labels.sources import open_data


@dataclass(frozen=True)
class Evaluation:
    model: str
    data: str
    split: str
    threshold: float
    images: list[Scored]

    def to_dict(self) -> dict[str, Any]:
        """Every figure, for all images and, where the labels say which they are, for inshore and offshore ones."""
        facts = {"model": self.model, "data": self.data, "split": self.split, "threshold": self.threshold}
        groups = {
            name: [image for image in self.images if image.sample.inshore is flag]
            for name, flag in (("inshore", True), ("offshore", False))
        }
        return facts | self._figures(self.images) | {name: self._figures(some) for name, some in groups.items() if some}

    def _figures(self, images: list[Scored]) -> dict[str, Any]:
        return {
            "images": len(images),
            "ships": sum(len(image.sample.labels) for image in images),
            **metrics.average_precision(images),
            **metrics.at_threshold(images, self.threshold),
            **metrics.hull_errors(images, self.threshold),
        }


def score_samples(detector: Detector, samples: Iterable[Sample]) -> list[Scored]:
    images = []
    for sample in samples:
        ships = detector(sample.image, threshold=min(metrics.LOWEST_SCORE, detector.options.threshold or 1))
        fitted = sample.fitted(ships.summary.size_wh)
        images.append(Scored(fitted, ships))
    return images


def evaluate(model: Any, data: str | PathLike[str], split: str | None = None, **settings: Any) -> Evaluation:
    """Score anything that `Detector` takes, with its `settings`, on a labelled folder or a TFDS name."""
    labelled = open_data(data)
    split, samples = labelled.for_scoring(split)
    detector = Detector(model, **settings)
    known, wanted = detector.card.class_names, labelled.class_names
    images = score_samples(detector, samples)
    if len(known) == len(wanted) == 1:
        # "boat" in the labels and "ship" in the model are one class.
        images = [Scored(image.sample, image.ships.with_columns(label=wanted[0])) for image in images]
    elif not set(known) & set(wanted):
        raise InputError(f"{data}: has the classes {', '.join(wanted)}, and the model {', '.join(known)}")
    threshold = detector.options.threshold or detector.card.threshold
    return Evaluation(detector.runner.name, str(data), split, threshold, images)


def validate(model: Any, samples: list[Sample]) -> dict[str, float]:
    """What training follows: `ap50`, `ap50_95`, and the `threshold` that suits the samples best."""
    images = score_samples(Detector(model), samples)
    scores = metrics.average_precision(images)
    return {name: round(scores[name] or 0, 2) for name in ("ap50", "ap50_95")} | {
        "threshold": metrics.best_threshold(images)
    }
