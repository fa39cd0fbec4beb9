"""The networks, as Keras functional models."""

from sarnets.errors import require

require("keras", "train")

from sarnets.models.registry import build  # noqa: E402

__all__ = ["build"]
