"""A scene beside a GeoJSON: our own results, reviewed or not, and what people draw in QGIS."""

import contextlib
import json
import random
import shutil

import numpy as np
import pytest
import shapely
from support import sea_with, utm, write, write_tiff

from sarnets import SarnetsError, labels
from sarnets.core import boxes
from sarnets.evaluation import evaluate
from sarnets.simulate import products

UTM = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32626"}}
SIZE_WH = (256, 192)


@pytest.fixture
def folder(tmp_path):
    write_tiff(tmp_path / "a.tif", np.stack([sea_with(SIZE_WH[::-1], [])] * 2), ["VV", "VH"], **utm())
    return tmp_path


def row(x, **columns):
    box = {"xmin": x, "ymin": 10, "xmax": x + 8, "ymax": 30}
    properties = {"source": "C:\\old\\a.tif", "label": "ship", "score": 0.9} | box | columns
    return {"type": "Feature", "geometry": None, "properties": properties}


def drawn(shape, **properties):
    """From pixels to the map of `utm`."""
    on_map = shapely.transform(shape, lambda xy: xy * (10, -10) + (400_000, 4_900_000))
    return {"type": "Feature", "geometry": on_map.__geo_interface__, "properties": properties}


def save(path, features, **members):
    return write(path, json.dumps({"type": "FeatureCollection", "features": features, **members}))


def only_sample(path, **settings):
    (sample,) = labels.read(path, **settings).splits["all"]
    return sample.fitted(SIZE_WH)


def test_a_run_scores_full_marks_against_its_own_results(detector, scene, tmp_path):
    ships = detector(shutil.copy(scene, tmp_path))
    ships.save(tmp_path / "scene.geojson")
    figures = evaluate("sarnet_nano", tmp_path / "scene.geojson").to_dict()
    assert figures["correct"] == ships.is_ship.sum() > 0
    assert (figures["missed"], figures["false"], figures["ap50"]) == (0, 0, 100)
    assert figures["axis_error_deg"] < 1


@pytest.mark.slow
def test_so_it_does_on_a_real_coast_where_many_scores_lie_near_the_threshold(detector, real_data, tmp_path):
    (tmp_path / "coast.tif").symlink_to(real_data / "scenes" / "irish_sea_vv_8bit.tif")
    detector(tmp_path / "coast.tif").save(tmp_path / "coast.geojson")
    figures = evaluate("sarnet_nano", tmp_path).to_dict()
    assert figures["correct"] >= 8
    assert (figures["missed"], figures["false"]) == (0, 0)


def test_results_of_the_first_release_are_labels(folder):
    hull = {"length_px": 20.0, "width_px": 8.0, "angle_deg": 0.0, "length_m": 200.0, "width_m": 80.0, "axis_deg": 0.0}
    rest = {"time": None, "lon": -28.25, "lat": 44.24, "mmsi": None, "vessel_name": None, "ais_distance_m": None}
    point = {"geometry": {"type": "Point", "coordinates": [-28.25, 44.24]}}
    rows = [row(x, source="a.tif", on_land=x > 0, dark=None, **hull, **rest) | point for x in (0, 50)]
    facts = {"source": "a.tif", "product": "GeoTIFF", "size_wh": SIZE_WH, "band": "VH", "units": "amplitude (inferred)"}
    save(folder / "a.geojson", rows, scenes=[facts | {"pixel_size_m": [10, 10], "looks_xy": [1, 1], "ais": None}])
    (label,) = only_sample(folder).labels
    assert label.xyxy == (0, 10, 8, 30)
    assert boxes.smallest_rectangle(label.rotated_box) == pytest.approx((4, 20, 20, 8, 0))


def test_reviews_and_statuses_decide_what_is_a_ship(folder):
    rows = [
        row(0),
        row(10, status="dark"),
        row(20, status="ghost", review="Accepted"),
        row(30, xmax=30, ymax=10, score=None, review="accepted"),
        row(40, status="matched", review="rejected"),
        *(row(50, status=status) for status in ("land", "structure", "ghost")),
    ]
    save(folder / "a.geojson", rows)
    sample = only_sample(folder)
    assert [(label.xyxy[0], label.has_size) for label in sample.labels] == [(0, 1), (10, 1), (20, 1), (30, 0)]
    assert [label.xyxy for label in sample.rejected] == [(40, 10, 48, 30)]


def test_the_scene_is_read_as_the_run_read_it_unless_told_otherwise(folder):
    facts = {"source": "C:\\old\\a.tif", "size_wh": SIZE_WH, "band": "VV", "units": "power (as told)"}
    save(folder / "a.geojson", [row(0)], scenes=[facts])
    assert only_sample(folder).settings == {"band": "VV", "units": "power"}
    assert only_sample(folder, band="VH").settings == {"band": "VH", "units": "power"}


@pytest.mark.parametrize("name", ["scene.geojson", "scene.gpkg"])
def test_a_run_on_an_area_labels_only_that(detector, scene, simulation, tmp_path, name):
    (west, north), (east, south) = simulation.locator.to_lonlat(np.array([[300, 400], [100, 100]]))
    detector(shutil.copy(scene, tmp_path), bbox=(west, south, east, north)).save(tmp_path / name)
    (sample,) = labels.read(tmp_path).splits["all"]
    assert sample.covers(np.array([[200, 250], [550, 250]])).tolist() == [True, False]
    assert len(sample.labels) < simulation.ships
    assert evaluate("sarnet_nano", tmp_path).to_dict()["false"] == 0


@pytest.mark.parametrize("name", ["a.geojson", "A.JSON", "a.tif.geojson"])
def test_points_and_polygons_from_qgis_land_on_their_pixels(folder, name):
    hull = shapely.Polygon([(10, 20), (30, 10), (35, 20), (15, 30)])
    shapes = [shapely.MultiPolygon([hull]), shapely.Point(100, 50), shapely.Point(9000, 50)]
    save(folder / name, [drawn(shape, Class="Tanker", name="Aurora") for shape in shapes], crs=UTM)
    sample = only_sample(folder)
    assert sample.xyxy == pytest.approx(np.array([[10, 10, 35, 30], [100, 50, 100, 50]]), abs=0.01)
    assert [(label.name, label.has_size) for label in sample.labels] == [("tanker", True), ("tanker", False)]
    assert shapely.Polygon(sample.labels[0].polygon).symmetric_difference(hull).area < 1


def test_results_that_were_edited_in_qgis_follow_the_edits(folder):
    moved = drawn(shapely.Point(100, 50), **row(0, lon=-28.2, lat=44.2)["properties"])
    added = drawn(shapely.Point(200, 60), **dict.fromkeys(moved["properties"]))
    save(folder / "a.geojson", [moved, added], crs=UTM)
    assert only_sample(folder).xyxy == pytest.approx(np.array([[96, 40, 104, 60], [200, 60, 200, 60]]), abs=0.01)


def test_one_file_labels_the_scenes_that_it_names_and_no_others(folder):
    for name in "bcd":
        shutil.copy(folder / "a.tif", folder / f"{name}.tif")
    scenes = [{"source": f"data/{name}.tif"} for name in "abc"]
    save(folder / "ships.geojson", [row(x, source=f"data/{name}.tif") for x, name in enumerate("abb")], scenes=scenes)
    write(folder / "d.csv", "source,xmin\nd.tif,1")
    for data in (folder, folder / "ships.geojson"):
        found = {sample.name: len(sample.labels) for sample in labels.read(data).splits["all"]}
        assert found == {"a.tif": 1, "b.tif": 2, "c.tif": 0}


def test_a_review_comes_before_the_results_that_it_was_made_from(folder):
    save(folder / "a.geojson", [row(0), row(20, status="land")])
    save(folder / "a (1).geojson", [row(0), row(20, status="land", review="rejected")])
    assert len(only_sample(folder).rejected) == 1
    save(folder / "a (2).geojson", [row(0, review="accepted"), row(20, status="land")])
    with pytest.raises(SarnetsError, match="disagree"):
        labels.read(folder)


@pytest.mark.parametrize("zipped", [False, True])
def test_a_product_is_one_scene(simulation, detector, tmp_path, zipped):
    product = products.write_safe(simulation, tmp_path, zipped=zipped)
    ships = detector(product)
    ships.save(product.with_suffix(".geojson"))
    (sample,) = labels.read(tmp_path).splits["all"]
    assert sample.image == product
    assert sample.xyxy == pytest.approx(ships.xyxy[ships.is_ship], abs=0.01)


@pytest.mark.parametrize(
    ("features", "members", "cause"),
    [
        ([row(0, review="maybe")], {}, "review must be"),
        ([row(0, xmin="left")], {}, "malformed"),
        ([row(900)], {}, "lies outside"),
        ([row(0, source="a.tif")], {"scenes": [{"source": "a.tif", "size_wh": [512, 384]}]}, "scene of 512 × 384"),
        ([drawn(shapely.box(0, 0, 256, 192))], {"crs": UTM}, "so it is no ship"),
        ([drawn(shapely.LineString([(0, 0), (9, 9)]))], {"crs": UTM}, "holds a LineString"),
        ([drawn(shapely.Point(9000, 50))], {"crs": UTM}, "none of its features lies in"),
        ([row(0, label="tanker"), row(10, label="cargo"), row(20, label=None)], {}, "has no class"),
    ],
)
def test_a_broken_file_is_named(folder, features, members, cause):
    save(folder / "a.geojson", features, **members)
    with pytest.raises(SarnetsError, match=rf"a\.geojson.*{cause}"):
        only_sample(folder)


def test_random_points_come_back_from_the_map(folder):
    xy = np.random.default_rng(0).uniform(1, SIZE_WH, (200, 2))
    save(folder / "a.geojson", [drawn(point) for point in shapely.points(xy)], crs=UTM)
    assert boxes.centre_xy(only_sample(folder).xyxy) == pytest.approx(xy, abs=0.01)


def test_any_value_in_the_wrong_place_gives_boxes_or_one_line(folder):
    facts = {"source": "a.tif", "size_wh": SIZE_WH, "band": "VV", "footprint": None}
    hull = {"length_px": 20, "width_px": 4, "angle_deg": 0, "review": None, "lon": 1, "lat": 2}
    clean = json.dumps({"type": "FeatureCollection", "features": [row(0, source="a.tif", **hull)], "scenes": [facts]})
    odd = [None, "", "x", -1, 1e308, 10**400, float("nan"), [], [1], {}, {"type": "Point"}, True]
    rng, read = random.Random(0), 0
    for _ in range(100):
        content = json.loads(clean)
        part = rng.choice([content, content["features"][0], content["features"][0]["properties"], content["scenes"][0]])
        part[rng.choice(list(part))] = rng.choice(odd)
        write(folder / "a.geojson", json.dumps(content))
        with contextlib.suppress(SarnetsError):
            assert np.isfinite(only_sample(folder).xyxy).all()
            read += 1
    assert 0 < read < 100


def test_a_geopackage_of_many_scenes_labels_each_as_the_run_read_it(detector, scene, simulation, tmp_path):
    for name in "ab":
        shutil.copy(scene, tmp_path / f"{name}.tif")
    detector(tmp_path, units="amplitude").save(tmp_path / "ships.gpkg")
    found = {one.name: (len(one.labels), one.settings) for one in labels.read(tmp_path).splits["all"]}
    assert found == dict.fromkeys(["a.tif", "b.tif"], (simulation.ships, {"units": "amplitude"}))
