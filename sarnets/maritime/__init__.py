"""From boxes to answers: a step for each question, asked in turn."""

import dataclasses
from collections import Counter
from typing import Any

import numpy as np

from sarnets.core import boxes
from sarnets.core.detections import Detections
from sarnets.maritime import footprint
from sarnets.maritime.ghosts import Ghosts
from sarnets.maritime.size import Size
from sarnets.maritime.step import Step
from sarnets.maritime.structures import Structures
from sarnets.maritime.water import Water
from sarnets.options import Options
from sarnets.readers import Acquisition
from sarnets.scan.evidence import Evidence


def steps_for(acquisition: Acquisition, options: Options) -> list[Step]:
    """In an order in which each may overrule the `status` that those before it gave."""
    kinds: list[type[Step]] = [Size, Water]
    if options.structures:
        kinds.append(Structures)
    if options.ais is not None:
        from sarnets.maritime.ais import Ais  # Only here, since DuckDB is slow to import.

        kinds.append(Ais)
    kinds.append(Ghosts)
    return [kind(acquisition, options) for kind in kinds]


def water_of(steps: list[Step]) -> Water:
    """The step that holds the map, which the scan asks too."""
    return next(step for step in steps if isinstance(step, Water))


def run(steps: list[Step], ships: Detections, evidence: Evidence) -> tuple[Detections, dict[str, Any], list[str]]:
    """The ships with every step's columns, the fields of `Summary` that the steps fill, and the warnings."""
    acquisition, options = steps[0].acquisition, steps[0].options
    score = None
    warnings: list[str] = []
    for step in steps:
        found = step(ships, evidence)
        ships, score = ships.with_columns(**found.columns) if found.columns else ships, found.ais or score
        warnings += filter(None, [found.warning])
    if acquisition.asked:
        ships = ships[acquisition.searched(boxes.centre_xy(ships.xyxy))]
    ships = ships.with_columns(
        on_land=ships.status == "land" if acquisition.locator else None,
        dark=ships.status == "dark" if options.ais is not None else None,
    )
    if score:
        hides = water_of(steps).hides
        searched = (s for s in score.missed if not (hides and hides((s.x, s.y, s.x + 1, s.y + 1))))
        score = dataclasses.replace(score.recounted(ships.status), missed=tuple(searched))
    if options.skip_land:
        ships = ships[np.logical_not(ships.on_land)]
    facts = {
        "ais": score,
        "statuses": dict(Counter(ships.status.tolist())),
        "footprint": footprint.of(acquisition, evidence),
    }
    return ships, facts, warnings
