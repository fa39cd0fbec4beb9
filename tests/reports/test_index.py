"""The page that lists many scenes."""

import numpy as np
import pytest
from made_reports import MARKUP, STATUSES, exported, renamed

from sarnets import Detections
from sarnets.reports import index

pytestmark = pytest.mark.slow


def test_any_number_of_scenes_get_an_index(show, ships, detector):
    empty = detector(np.full((32, 32), 9, np.uint8))
    scenes = [*[empty] * 200, renamed(ships, "port.tif", warning="It rained.")]
    page = show(Detections.concatenate(scenes), failed={"bad.tif": "is cut short"})
    assert page.text("#totals") == "3 ships in 201 scenes, 1 dark"
    failed, port, *others = (text.split() for text in page.texts("#index tbody tr"))
    assert " ".join(failed) == "bad.tif Failed: is cut short"
    assert " ".join(port) == "port.tif It rained. 2024-05-14 07:52:30 UTC 3 1 1 0"
    assert len(others) == 200
    assert len(exported(page)["scenes"]) == 201


def test_a_folders_index_links_to_each_result_and_names_failures(show, ships, tmp_path):
    ships.save(tmp_path / "a #1.html")
    rows = [
        {"source": MARKUP, "result": "a #1.html", "status": "done", "time": ships.summary.time, "ships": 3},
        {"source": "b.tif", "status": "failed", "message": "b.tif: is cut short"},
    ]
    assert index.save(tmp_path, rows[:1])
    assert index.save(tmp_path, rows)
    page = show(tmp_path / "index.html")
    assert (page.text("#totals"), page.text("#index a")) == ("3 ships in 1 scene", MARKUP)
    assert "b.tif: is cut short" in page.text("#alerts")
    page.follow("#index a")
    assert page.texts("#ships .badge") == STATUSES


def test_an_index_that_is_not_ours_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert not index.save(tmp_path, [])
    assert (tmp_path / "index.html").read_text() == "mine"
