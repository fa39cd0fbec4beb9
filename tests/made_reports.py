"""What the tests of the HTML report share: made-up rows, and the parts of its table."""

import json
from dataclasses import replace

import numpy as np

from sarnets import Detections
from sarnets.core import boxes

MARKUP = "</script><img src=x onerror=document.title='ran'> $data"


XY = np.array([(100, 100), (300, 100), (500, 100), (100, 400), (300, 400), (500, 400)])


STATUSES = ["dark", "matched", "matched", "ghost", "structure", "land"]


EXPECTED_XY, MISSED_XY = (300, 180), (400, 260)


def rows_at(summary, xy, score=0.9, **columns):
    locator = summary.acquisition.locator
    place = dict(zip(("lon", "lat"), locator.to_lonlat(xy).T, strict=True)) if locator else {}
    columns = {"source": summary.source, "time": summary.time, "label": "ship", "status": "ship"} | place | columns
    return Detections(boxes.from_centre(xy, 20.0), score, [summary], **columns)


def renamed(ships, source, **facts):
    return ships.with_columns(source=source, summaries=[replace(ships.summary, source=source, **facts)])


def row(number, part=""):
    return f"#ships tbody tr:nth-child({number}) {part}"


def chosen(page):
    return page.texts("#ships .chosen .kind small")


def decisions(page):
    return page.each("#ships tbody tr", "it.querySelector('[aria-pressed=true]')?.className ?? null")


def exported(page):
    return json.loads(page.download("#export-geojson")[1])
