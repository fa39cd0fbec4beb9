"""What the HTML report shows, in real browsers."""

import base64

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from click.testing import CliRunner
from made_reports import (
    MARKUP,
    MISSED_XY,
    STATUSES,
    XY,
    chosen,
    decisions,
    exported,
    renamed,
    row,
    rows_at,
)
from support import sea_with, write_tiff

from sarnets import Detections
from sarnets.cli.detecting import detect
from sarnets.reports import html
from sarnets.simulate import products

pytestmark = pytest.mark.slow


def map_rgb(page):
    page.wait_for("document.querySelector('#map').ariaBusy === 'false'")
    png = base64.b64decode(page.js("document.querySelector('#map').toDataURL()").partition(",")[2])
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)[..., ::-1].astype(int)


def has_colour(page, xy, colour, within=3):
    """Whether the map has that hue near a pixel of the scene, however faintly a thin line shows it."""
    picture, (x, y) = map_rgb(page), np.round(page.js(f"map.toScreen({xy[0]}, {xy[1]})")).astype(int)
    near = picture[y - within : y + within + 1, x - within : x + within + 1].reshape(-1, 3)
    near, wanted = near - near.mean(axis=1, keepdims=True), np.array(list(bytes.fromhex(colour)), float)
    wanted -= wanted.mean()
    strength = np.linalg.norm(near, axis=1)
    return bool(np.any((strength > 20) & (near @ wanted > 0.98 * strength * np.linalg.norm(wanted))))


def test_what_is_not_a_ship_is_listed_with_its_reason_and_not_counted(show, ships):
    page = show(ships)
    assert page.text("#count") == "3 ships, 1 dark, and 3 not counted"
    assert page.texts("#ships .badge") == STATUSES
    assert page.text(row(6, ".kind small")) == "Reason 5."
    assert [text.split() for text in page.texts("#legend label")][:2] == [["dark", "1"], ["matched", "2"]]
    page.click("#show-matched")
    page.click("#show-land")
    assert page.texts("#ships .badge") == ["dark", "ghost", "structure"]
    assert page.text("#count").startswith("1 of 3 ships")


def test_the_map_draws_ais_links_unseen_ships_and_a_true_scale(show, ships):
    page = show(ships)
    assert has_colour(page, (300, 140), "5cc8ff")
    assert not has_colour(page, (500, 140), "5cc8ff")
    assert has_colour(page, MISSED_XY, "f472b6", within=10)
    assert "UNSEEN" in page.text("#missed")
    assert page.text("#scale") == "1 km"
    assert page.box("#scale i")["width"] == pytest.approx(page.on_map(100, 0)[0] - page.on_map(0, 0)[0], abs=1)


def test_the_coast_is_the_users_own_or_else_the_shipped_one_with_its_credit(show, detector, blank, tmp_path):
    corners = blank.acquisition.locator.to_lonlat(np.array([(400.0, 100), (900, 100), (900, 900), (400, 900)]))
    (tmp_path / "land.geojson").write_text(shapely.to_geojson(shapely.Polygon(corners)))
    page = show(detector(blank.source, land_mask=tmp_path / "land.geojson"))
    assert [has_colour(page, (x, 300), "d9b36c") for x in (390, 400, 410)] == [False, True, False]
    assert not page.text("#credit")
    dover = {"crs": "EPSG:32631", "transform": rasterio.Affine(10, 0, 381_000, 0, -10, 5_666_000)}
    page = show(detector(write_tiff(tmp_path / "dover.tif", sea_with((300, 300), []), **dover)))
    assert "OpenStreetMap" in page.text("#credit")


def test_terms_are_explained_where_they_stand(show, ships):
    page = show(ships)
    page.point(page.middle(row(4, ".badge")))
    assert "faint copy" in page.text("#tip")
    page.js("[...document.querySelectorAll('#facts .term')].find((it) => it.innerText === 'AIS').focus()")
    assert "figure of merit" in page.text("#tip")
    assert all(page.each("#facts > span > :first-child, #ships th button, #legend label", "it.dataset.tip"))


def test_a_double_click_takes_a_western_longitude_with_its_sign(show, ships):
    page = show(ships)
    page.double_click(page.middle(row(2, ".lon span")))
    assert page.js("getSelection().toString()") == f"{ships.lon[1]:.5f}"
    assert ships.lon[1] < 0


def test_a_phone_shows_everything_within_its_width(show, ships):
    page = show(renamed(ships, "S1A_IW_GRDH_1SDV_20240514T075230_20240514T075255_053866_068C2F_ABCD.SAFE"))
    page.resize(360, 740)
    page.click(row(2, ".badge"))
    assert page.js("document.documentElement.scrollWidth") <= 360
    parts = page.each("#map, #details button, #exports button, #ships td", "it.getBoundingClientRect().toJSON()")
    assert all(part["left"] >= 0 and part["right"] <= 360 for part in parts)
    assert min(page.box("#map")["width"], page.box("#map")["height"]) > 300
    page.click(row(3, ".rejected"))
    assert decisions(page)[2] == "rejected"
    page.wait_for(f"document.querySelector('{row(3, 'canvas')}').getContext('2d').getImageData(32, 32, 1, 1).data[0]")


def test_controls_and_table_agree_after_leaving_and_going_back(show, ships, tmp_path):
    (tmp_path / "elsewhere.html").write_text("<title>Elsewhere</title>")
    page = show(ships)
    page.set("#score", "0.7")
    page.click("#show-dark")
    show(tmp_path / "elsewhere.html").back()
    assert (page.each("#score", "it.value"), page.each("#show-dark", "it.checked")) == (["0.7"], [False])
    assert page.texts("#ships td.score") == ["0.85", "0.84", "0.75", "0.70"]


def test_the_choice_and_the_filter_hold_through_sorting_filtering_and_another_scene(show, ships):
    page = show(Detections.concatenate([ships, renamed(ships, "other.tif")]))
    page.click("#index tbody a")
    page.wait_for("scene !== null")
    page.click(row(2, ".badge"))
    page.click("#by-length_m button")
    assert page.texts("#ships td.length_m") == ["10", "20", "30", "40", "50", "60"]
    page.click("#show-land")
    assert chosen(page) == ["Reason 1."]
    for place, choice in ((1, []), (0, ["Reason 1."])):
        page.set("#scene", page.each("#scene option", "it.value")[place])
        page.wait_for(f"scene.index === {place}")
        assert (chosen(page), page.texts("#ships td.length_m")) == (choice, ["20", "30", "40", "50", "60"])


def test_a_ship_stays_when_the_slider_is_at_its_shown_score(show, ships):
    page = show(ships)
    page.set("#score", "0.85")
    assert page.texts("#ships td.score") == ["0.95", "0.85"]


def test_a_wide_scene_has_every_pixel_round_a_ship(show, detector, tmp_path, monkeypatch):
    monkeypatch.setattr(html, "_PIECES_PX", 100_000)  # As if the scene were too large to keep whole.
    pixels = np.full((200, 16_000), 10, np.uint8)
    pixels[80:120, 8980:9020][:, np.arange(40) % 4 < 2] = 250
    summary = detector(write_tiff(tmp_path / "wide.tif", pixels), threshold=0.99).summary
    page = show(rows_at(summary, np.array([(9000, 100)])))
    page.press("j")
    picture = map_rgb(page)[..., 0]
    y, x = np.array(picture.shape) // 2
    stripes = picture[y, x - 16 : x + 16].reshape(4, 8).mean(axis=0)
    assert stripes[1:3].min() > 200 > 60 > stripes[5:7].max()


def test_a_bad_input_among_good_ones_is_named(show, scene, tmp_path):
    (tmp_path / "broken.tif").write_bytes(b"not an image")
    CliRunner().invoke(detect, [str(scene), str(tmp_path / "broken.tif"), "-o", str(tmp_path / "both.html")])
    page = show(tmp_path / "both.html")
    assert "1 input could not be read" in page.text("#alerts")
    assert "broken.tif" in page.text("#alerts")
    assert "broken.tif" in exported(page)["failed"][0]["source"]


def test_ais_that_misses_the_scene_gives_a_banner_across_the_page(show, detector, simulation, scene, tmp_path):
    lon, lat = simulation.locator.to_lonlat(np.array([(320.0, 256.0)]))[0]
    lines = [f"219000001,2024-05-14T07:5{minute}:30,{lat + 0.25},{lon},0,0" for minute in range(5)]
    (tmp_path / "ais.csv").write_text("\n".join(["MMSI,BaseDateTime,LAT,LON,SOG,COG", *lines]))
    ships = detector(scene, ais=tmp_path / "ais.csv")
    page = show(ships)
    assert ships.summary.warning in page.text("#alerts")
    banner = page.box("#alerts .banner")
    assert (banner["width"], banner["bottom"] < page.box("#map")["top"]) == (1400, True)
    assert page.each("#alerts .banner", "getComputedStyle(it).backgroundColor") == ["rgb(251, 191, 36)"]


def test_a_real_run_with_ais_puts_its_dark_ship_first(show, detector, simulation, scene, tmp_path):
    page = show(detector(scene, ais=products.write_ais(simulation, tmp_path / "ais.csv", silent=[2])))
    assert page.texts("#ships .badge") == ["dark"] + ["matched"] * 5
    assert page.texts("#key .term") == ["expected from AIS"]


def test_text_stays_text(show, ships):
    marked = renamed(ships.with_columns(vessel_name=MARKUP, reason=MARKUP), MARKUP, warning=MARKUP)
    page = show(marked, failed={MARKUP: MARKUP})
    page.press("j")
    assert page.texts("#ships td.vessel_name") == [MARKUP] * 6
    assert page.js("document.title") == page.text("h1") == page.text("#reason") == MARKUP
    assert page.text("#alerts").count(MARKUP) == 2


def test_ten_thousand_ships_are_paged_and_the_last_can_be_chosen(show, blank):
    page = show(rows_at(blank, np.vstack([np.tile(XY[0], (9999, 1)), XY[5]])))
    assert (page.text("#count"), len(page.texts("#ships .badge"))) == ("10,000 ships", 50)
    page.drag(*[page.on_map(*XY[5])] * 2)
    assert (page.text("#page"), page.each(row(50), "it.className")) == ("Page 200 of 200", ["chosen"])


def test_a_report_shows_only_the_area_that_was_asked_for(show, detector, blank):
    (west, north), (east, south) = blank.acquisition.locator.to_lonlat(np.array([(300.0, 200), (500, 300)]))
    inside, outside = (detector(blank.source, bbox=box) for box in ((west, south, east, north), (0, 0, 1, 1)))
    page = show(inside)
    assert page.js("scene.layers.overview.xyxy") == pytest.approx([300, 200, 500, 300], abs=5)
    assert page.texts("#key .term") == ["searched area"]
    assert outside.summary.warning in show(outside).text("#alerts")
    assert show(Detections([], [])).text("#totals") == "0 ships in 0 scenes"
