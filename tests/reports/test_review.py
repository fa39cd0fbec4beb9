"""Accepting, rejecting and adding ships in the HTML report, and exporting the result."""

import csv
import io
import json

import numpy as np
import pyproj
import pytest
import rasterio
from made_reports import (
    XY,
    chosen,
    decisions,
    exported,
    row,
    rows_at,
)
from support import sea_with, write_tiff

from sarnets.core import boxes

pytestmark = pytest.mark.slow


def test_the_keyboard_alone_chooses_decides_undoes_and_adds(show, ships):
    page = show(ships)
    for _ in range(40):
        page.press("Tab")
        if page.js("document.activeElement.matches('#ships tr')"):
            break
    page.press("Enter", "ArrowDown", "ArrowDown", "ArrowUp")
    assert chosen(page) == ["Reason 1."]
    page.press("a", "r", "r", "u")
    assert decisions(page) == [None, "accepted", "rejected", None, None, None]
    assert chosen(page) == ["Reason 3."]
    page.press("n", "ArrowRight", "Enter")
    added = exported(page)["features"][-1]["properties"]
    assert (added["xmin"], added["xmax"], added["ymin"], added["ymax"]) == (106, 106, 400, 400)


def test_decisions_by_mouse_change_the_count_and_survive_a_reload(show, ships):
    page = show(ships)
    page.click(row(1, ".rejected"))
    page.click("#fit")
    page.drag(*[page.on_map(*XY[3])] * 2)
    page.click("#details .accepted")
    page.click(row(2, ".rejected"))
    page.click("#undo")
    page.reload()
    assert decisions(page) == ["rejected", None, None, "accepted", None, None]
    assert page.text("#count") == "3 ships, 0 dark, and 3 not counted"
    page.set("#decided", "open")
    assert page.texts("#ships .badge") == ["matched", "matched", "structure", "land"]


def test_decisions_do_not_pass_to_other_detections_saved_under_the_same_name(show, ships):
    show(ships).press("j", "r")
    assert decisions(show(ships[1:])) == [None] * 5


def test_an_added_ship_does_not_pass_to_another_scene_of_the_same_name(show, detector):
    show(detector(np.full((32, 32), 9, np.uint8))).press("n", "Enter")
    assert show(detector(np.full((32, 32), 30, np.uint8))).text("#count") == "0 ships"


def test_a_browser_that_cannot_keep_decisions_says_so_and_still_exports_them(show, ships):
    page = show(ships)
    page.js("void (Storage.prototype.setItem = () => { throw new DOMException('full', 'QuotaExceededError'); })")
    page.press("j", "r")
    assert "Export them before you leave" in page.text("#alerts")
    assert exported(page)["features"][0]["properties"]["review"] == "rejected"


def test_exports_are_our_own_results_with_the_decisions_whatever_the_filter(show, ships, tmp_path):
    page = show(ships)
    page.press("j", "r", "a")
    page.click("#show-land")
    for suffix in ("geojson", "csv"):
        ships.with_columns(review=["rejected", "accepted", *[None] * 4]).save(tmp_path / f"own.{suffix}")
    name, text = page.download("#export-geojson")
    assert (name, json.loads(text)) == ("port.geojson", json.loads((tmp_path / "own.geojson").read_text()))

    def cells(text):
        return [[cell.removesuffix(".0") for cell in line] for line in csv.reader(io.StringIO(text))]

    name, text = page.download("#export-csv")
    assert (name, cells(text)) == ("port.csv", cells((tmp_path / "own.csv").read_text()))


def test_a_missed_ship_is_added_by_a_box_and_has_its_place_across_the_antimeridian(show, detector, tmp_path):
    place = {"crs": "EPSG:32760", "transform": rasterio.Affine(10, 0, 817_000, 0, -10, 8_150_000)}
    summary = detector(write_tiff(tmp_path / "fiji.tif", sea_with((512, 640), []), **place)).summary
    assert np.ptp(rows_at(summary, XY).lon) > 359
    page = show(rows_at(summary, XY[:0]))
    page.click("#add")
    page.drag(page.on_map(440, 230), page.on_map(400, 200))
    page.reload()
    (feature,) = exported(page)["features"]
    added = feature["properties"]
    box = [added[name] for name in ("xmin", "ymin", "xmax", "ymax")]
    assert box == pytest.approx([400, 200, 440, 230], abs=1.5)
    assert (added["review"], added["status"], added["score"]) == ("accepted", "ship", None)
    east, north = 817_000 + 5 * (box[0] + box[2]), 8_150_000 - 5 * (box[1] + box[3])
    lonlat = pyproj.Transformer.from_crs(32760, 4326, always_xy=True).transform(east, north)
    assert feature["geometry"]["coordinates"] == pytest.approx(lonlat, abs=1e-5)
    page.press("r")
    assert page.text("#count") == "0 ships"


def test_a_ship_added_to_a_scene_with_no_place_has_only_pixels(show, detector):
    page = show(detector(np.full((90, 70), 9, np.uint8)))
    page.press("n", "Enter")
    (feature,) = exported(page)["features"]
    assert (feature["geometry"], feature["properties"]["xmin"], feature["properties"]["ymin"]) == (None, 35, 45)
    assert page.text("#scale").endswith(" px")


def test_the_western_half_of_the_irish_sea_is_reviewed_and_exported(show, irish_sea, tmp_path):
    """The places are model-labelled. Faint points off Dublin may be boats, so they are left undecided."""
    ships = np.array([(1009, 3055), (5130, 285), (3630, 81), (702, 1952), (618, 1913), (533, 1898)])
    lighthouse, smears_from, middle = np.array([(1654, 1973)]), 3000, 10890 / 2

    def decision(x, y):
        is_ship, is_lighthouse = (np.hypot(*(places - (x, y)).T).min() < 25 for places in (ships, lighthouse))
        return "accepted" if is_ship else "rejected" if is_lighthouse or smears_from < x < middle else None

    page = show(irish_sea)
    page.press("j")
    for _ in range(len(irish_sea)):
        x, y = map(float, page.texts("#details :is(.x, .y) dd"))
        page.press({"accepted": "a", "rejected": "r", None: "j"}[decision(x, y)])
    name, text = page.download("#export-geojson")
    (tmp_path / name).write_text(text)
    reviews = [feature["properties"]["review"] for feature in json.loads(text)["features"]]
    assert name == "irish_sea_vv_8bit.geojson"
    assert reviews == [decision(*xy) for xy in boxes.centre_xy(irish_sea.xyxy)]
    assert reviews.count("accepted") >= 5


@pytest.fixture(scope="module")
def irish_sea(detector, real_data):
    return detector(real_data / "scenes" / "irish_sea_vv_8bit.tif")
