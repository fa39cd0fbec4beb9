"""What every maritime step is."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from sarnets.core.detections import Detections
from sarnets.core.summary import AisScore
from sarnets.options import Options
from sarnets.readers import Acquisition
from sarnets.scan.evidence import Evidence


class Findings(NamedTuple):
    columns: dict[str, Any]
    """New values for columns of `Detections`, one for each ship."""
    warning: str | None = None
    ais: AisScore | None = None


class Step(ABC):
    """One question about a scene's ships. It is made before the scan, so that a bad file is refused at once."""

    def __init__(self, acquisition: Acquisition, options: Options) -> None:
        self.acquisition, self.options = acquisition, options

    def reach_px(self) -> np.ndarray:
        """How many stored pixels past an area, along x and y, must be seen to answer as for the whole scene."""
        return np.zeros(2)

    @abstractmethod
    def __call__(self, ships: Detections, evidence: Evidence) -> Findings:
        """The ships have the columns of the steps before, and are in the order of `evidence.patches`."""
