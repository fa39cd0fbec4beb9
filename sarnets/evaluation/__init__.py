"""AP, precision, recall and FOM, measured through the path that `sarnets detect` takes."""

from sarnets.evaluation import metrics
from sarnets.evaluation.run import Evaluation, evaluate, score_samples, validate

__all__ = ["Evaluation", "evaluate", "metrics", "score_samples", "validate"]
