import json
import os

import numpy as np
import pytest
from support import chip, make_folder, voc_xml, write

from sarnets import SarnetsError, labels
from sarnets.labels.examples import to_sample

SIZE_WH = (160, 128)


def boxes_of(folder):
    _, samples = labels.read(folder).for_scoring()
    return {sample.image.stem: sample.fitted(SIZE_WH).xyxy.round(3).tolist() for sample in samples}


@pytest.mark.parametrize("layout", ["voc", "coco", "yolo"])
def test_each_format_gives_the_boxes_and_an_unlabelled_image_is_ship_free(tmp_path, layout):
    truth = make_folder(tmp_path, layout, count=3)
    write(tmp_path / "images" / "sea.png", chip(ships=0)[0])
    assert boxes_of(tmp_path) == {stem: xyxy.tolist() for stem, xyxy in truth.items()} | {"sea": []}
    assert labels.read(tmp_path).class_names == ("ship",)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", "\ufeff" + voc_xml([(16, 32, 160, 64)])),
        ("A.XML", "\n" + voc_xml([("16.0", " 32 ", "160,0", "6.4e1")], name=" Ship ")),
        ("a.xml", voc_xml([(161.5, 64, 16, 32)])),
        ("a.xml", voc_xml([(16, 32, 160, 64)]).encode("utf-16")),
        ("a.txt", "\ufeff\r\n0\t0.55  0.375 0.9 0.25 \r\n\r\n"),
        ("a.txt", "0,0.55,0.375,0.9,0.25"),
        ("a.txt", "0.0;0,55;0,375;0,9;0,25"),
    ],
)
def test_labels_as_people_save_them_give_the_clean_result(tmp_path, name, content):
    write(tmp_path / "a.JPG", chip()[0])
    write(tmp_path / name, content)
    assert boxes_of(tmp_path) == {"a": [[16, 32, 160, 64]]}
    assert labels.read(tmp_path).class_names == ("ship",)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", voc_xml([(1, 2, 3, 4)])[:-9], "not valid XML"),
        ("a.xml", voc_xml([(1, 2, "wide", 4)]), "should be a number"),
        ("a.xml", voc_xml([(5, 2, 5, 9)]), "has no area"),
        ("a.xml", voc_xml([(5, 2, "nan", 9)]), "has no area"),
        ("a.xml", voc_xml([(300, 2, 320, 9)]), "lies outside"),
        ("b.xml", voc_xml([(1, 2, 3, 4)]), "not in"),
        ("a.xml", voc_xml([(0.1, 0.2, 0.3, 0.4)]), "fractions"),
        (
            "a.json",
            '{"images": [{"id": 1, "file_name": "a"}, {"id": 1, "file_name": "b"}],'
            ' "categories": [], "annotations": []}',
            "one id",
        ),
        ("a.txt", "0 80 48 20 10", "fractions"),
        ("a.txt", "0 0.5 0.5 0.1", "line 1"),
        ("a.json", '{"images": [{"id": 1}], "categories": [], "annotations": []}', "file_name"),
    ],
)
def test_a_broken_label_is_named(tmp_path, name, content, cause):
    write(tmp_path / "a.png", chip()[0])
    write(tmp_path / name, content)
    with pytest.raises(SarnetsError, match=f"{name}.*{cause}"):
        boxes_of(tmp_path)


def test_splits_come_from_folders_and_classes_from_the_yaml(tmp_path):
    for split, index in (("train", 0), ("val", 1)):
        write(tmp_path / "images" / split / "same.png", chip()[0])
        write(tmp_path / "labels" / split / "same.txt", f"{index} 0.5 0.5 0.1 0.1")
    write(tmp_path / "data.yaml", "names:\n  0: Tanker\n  1: cargo\n")
    (train,), (validation,) = labels.read(tmp_path).for_training()
    assert (train.image.parent.name, train.labels[0].name) == ("train", "tanker")
    assert (validation.image.parent.name, validation.labels[0].name) == ("val", "cargo")


@pytest.mark.parametrize("inner", ["", "Official-SSDD-OPEN", "Official-SSDD-OPEN/BBox_SSDD"])
def test_ssdd_leaves_out_the_twin_of_a_test_image_and_has_rotated_boxes(ssdd, inner):
    splits = labels.read(ssdd / inner).splits
    assert {name: len(samples) for name, samples in splits.items()} == {
        "train": 14,
        "validation": 1,
        "test": 4,
        "test_inshore": 1,
        "test_offshore": 3,
    }
    assert "000002.jpg" not in [sample.name for sample in splits["train"] + splits["validation"]]
    assert np.allclose([label.rotated_box for label in splits["test"][0].labels], chip(1)[1])


def coco_json(*names, ships=1, **more):
    images = [{"id": name, "file_name": f"{name}.png"} for name in names]
    found = [{"image_id": name, "category_id": 1, "bbox": [10, 20, 20, 10], **more} for name in names] * ships
    return json.dumps({"images": images, "annotations": found, "categories": [{"id": 1, "name": "ship"}]})


BOX, XML = "0 0.5 0.5 0.1 0.1", voc_xml([(1, 2, 30, 40)])


def read_files(folder, images, files):
    for name, content in (dict.fromkeys(images, np.zeros((64, 64), np.uint8)) | files).items():
        write(folder / name, content)
    return labels.read(folder)


@pytest.mark.parametrize(
    ("images", "files", "expected"),
    [
        (
            ["a.png", "b.png"],
            {
                "train2017.json": coco_json("a"),
                "test2017.json": coco_json("b"),
                "train_test2017.json": coco_json("a", "b"),
                "inshore.json": coco_json("b"),
            },
            {"train": ["a.png"], "test": ["b.png"]},
        ),
        (
            ["1.png", "1_1.png", "2_1.png"],
            {
                "1.xml": XML,
                "1_1.xml": XML,
                "2_1.xml": XML,
                "ImageSets/Main/train.txt": "2_1",
                "ImageSets/Main/test.txt": "1_1",
                "ImageSets/Layout/train.txt": "1_1",
            },
            {"train": ["2_1.png"], "test": ["1_1.png"], "unlisted": ["1.png"]},
        ),
        (
            ["x/a.png", "y/a.png"],
            {"x/a.txt": BOX, "y/a.txt": BOX, "train.txt": "data/x/a.png", "autosplit_test.txt": "data\\y\\a.png"},
            {"train": ["x/a.png"], "test": ["y/a.png"]},
        ),
        (
            ["images/2022/a.png", "images/2023/b.png", "runs/detect/val/plot.png"],
            {
                "labels/2022/a.txt": BOX,
                "labels/2023/b.png.txt": BOX,
                "data.yaml": "train: ../images/2022\nval: [C:/d/images/2023]",
            },
            {"train": ["images/2022/a.png"], "validation": ["images/2023/b.png"]},
        ),
        (
            ["a.png", "b.png"],
            {"a.xml": XML, "b.xml": XML, "train.txt": "a\nb", "test.txt": "b"},
            {"train": ["a.png"], "test": ["b.png"]},
        ),
        (
            ["a.png", "b.png", "c.png"],
            {"a.xml": XML, "b.txt": BOX, "all.json": coco_json("a", "c"), "evaluation.json": '{"images": 3}'},
            {"all": ["a.png", "b.png", "c.png"]},
        ),
    ],
    ids=[
        "overlapping COCO files",
        "scenes beside their chips",
        "lists of paths",
        "YAML keys",
        "in two lists",
        "mixed formats",
    ],
)
def test_each_image_is_labelled_and_in_one_split(tmp_path, images, files, expected):
    splits = read_files(tmp_path, images, files).splits
    assert {name: sorted(str(s.image.relative_to(tmp_path)) for s in some) for name, some in splits.items()} == expected
    assert all(len(sample.labels) == 1 for some in splits.values() for sample in some)


def test_two_files_that_disagree_are_both_named(tmp_path):
    with pytest.raises(SarnetsError, match=r"one.json and .*two.json disagree"):
        read_files(tmp_path, ["a.png"], {"one.json": coco_json("a", ships=0), "two.json": coco_json("a")})


def test_each_folder_has_its_own_list_of_classes(tmp_path):
    files = {
        "train/a.txt": BOX,
        "train/classes.txt": "ship\nbuoy",
        "val/b.txt": "1" + BOX[1:],
        "val/classes.txt": "buoy\nship",
    }
    splits = read_files(tmp_path, ["train/a.png", "val/b.png"], files).splits
    assert [some[0].labels[0].name for some in splits.values()] == ["ship", "ship"]


TURN = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
RO_BOX = "<robndbox><cx>20</cx><cy>25</cy><w>20</w><h>10</h><angle>1.5707963</angle></robndbox>"


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": coco_json("a", attributes={"rotation": 90})},
        {"a.xml": voc_xml([(10, 20, 30, 30)], extra=[TURN])},
        {"a.xml": f"<annotation><object><name>ship</name>{RO_BOX}</object></annotation>"},
    ],
)
def test_a_rotated_box_is_turned(tmp_path, files):
    (sample,) = read_files(tmp_path, ["a.png"], files).splits["all"]
    assert sample.xyxy[0] == pytest.approx([15, 15, 25, 35])


def test_unlabelled_images_are_negatives_only_within_the_train_split(tmp_path):
    labelled = read_files(tmp_path, ["train/a.png", "train/sea.png", "raw/b.png"], {"train/a.txt": BOX})
    assert sorted(sample.name for sample in labelled.for_training()[0]) == ["a.png", "sea.png"]


def test_a_folder_that_cannot_be_read_is_not_passed_over(labelled, monkeypatch):
    def scandir(path, allowed=os.scandir):
        if str(path).endswith("images"):
            raise PermissionError(13, "Permission denied", path)
        return allowed(path)

    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(SarnetsError, match="images: cannot be read: Permission denied"):
        labels.read(labelled)


def test_a_yamls_classes_keep_their_numbers(tmp_path):
    files = {"a.txt": f"1{BOX[1:]}", "data.yaml": "names: {1: cargo, 2: tanker}"}
    labelled = read_files(tmp_path, ["a.png"], files)
    assert labelled.splits["all"][0].labels[0].name == labelled.class_names[1] == "cargo"


def test_labelmes_files_stop_the_run_until_they_are_converted(tmp_path):
    files = {"a.txt": BOX, "b.json": '{"shapes": [{"label": "ship"}]}'}
    with pytest.raises(SarnetsError, match=r"b\.json: seems to label b\.png"):
        read_files(tmp_path, ["a.png", "b.png"], files)
    assert len(read_files(tmp_path, [], {"b.txt": BOX}).splits["all"]) == 2


def test_namesakes_may_be_labelled_in_different_formats(tmp_path):
    samples = read_files(tmp_path, ["x/a.png", "y/a.png"], {"x/a.xml": XML, "y/a.txt": BOX}).splits["all"]
    assert [len(sample.labels) for sample in samples] == [1, 1]


def test_a_listed_class_that_no_label_uses_is_not_a_class(tmp_path):
    files = {"a.txt": f"3{BOX[1:]}\n1{BOX[1:]}", "classes.txt": "dog\nship\ncat\nbuoy"}
    assert read_files(tmp_path, ["a.png"], files).class_names == ("ship", "buoy")


def test_a_folder_without_splits_has_no_test_split(labelled):
    with pytest.raises(SarnetsError, match="no split 'test', only all, train, validation"):
        labels.read(labelled).for_scoring("test")


@pytest.mark.parametrize("layout", ["YOLO", "VOC", "COCO"])
def test_tiles_of_one_name_each_get_their_own_labels(tmp_path, layout):
    """Tile `row/column` has its ship at x = 1 + 10 row + column."""
    xs = {f"{row}/{column}/vh": 1 + 10 * row + column for row in range(3) for column in range(3)}
    coco = json.loads(coco_json(*xs))
    for annotation in coco["annotations"]:
        annotation["bbox"][0] = xs[annotation["image_id"]]
    files = {
        "YOLO": {f"labels/{tile}.txt": f"0 {(x + 8) / 64} 0.5 0.25 0.25" for tile, x in xs.items()},
        "VOC": {f"xml/{tile}.xml": voc_xml([(x, 2, 40, 40)]) for tile, x in xs.items()},
        "COCO": {"annotations/all.json": json.dumps(coco)},
    }
    samples = read_files(tmp_path, [f"images/{tile}.png" for tile in xs], files[layout]).splits["all"]
    found = {str(one.image.relative_to(tmp_path / "images")): one.fitted((64, 64)).xyxy[0, 0] for one in samples}
    assert found == {f"{tile}.png": x for tile, x in xs.items()}


def test_namesakes_in_two_splits_may_be_labelled_in_voc_and_coco(tmp_path):
    files = {"train/a.xml": XML, "val/all.json": coco_json("a", "b")}
    splits = read_files(tmp_path, ["train/a.png", "val/a.png", "val/b.png"], files).splits
    assert [len(sample.labels) for sample in splits["validation"]] == [1, 1]


@pytest.mark.parametrize("keypoints", ["0.1 0.1 0.9 0.9", "0.1 0.1 2 0.9 0.9 1"])
def test_a_pose_data_set_gives_its_boxes(tmp_path, keypoints):
    files = {"a.txt": f"0 0.5 0.5 0.25 0.25 {keypoints}", "data.yaml": "kpt_shape: [2, 2]"}
    (sample,) = read_files(tmp_path, ["a.png"], files).splits["all"]
    assert sample.fitted((64, 64)).xyxy.tolist() == [[24, 24, 40, 40]]


def test_a_folder_with_only_a_train_split_is_scored_whole(tmp_path):
    labelled = read_files(tmp_path, [f"train/{n}.png" for n in range(10)], {"train/0.txt": BOX})
    assert len(labelled.for_scoring()[1]) == 10


@pytest.mark.parametrize(("value", "label"), [(0, 0), (0, -1), (-1, -1)])
def test_an_examples_padding_is_no_ship(value, label):
    objects = {"bbox": np.array([[0, 0, 0.5, 0.25], [value] * 4]), "label": np.array([0, label])}
    sample = to_sample({"image": np.zeros((64, 64), np.uint8), "objects": objects}, ["ship"]).fitted((64, 64))
    assert (sample.xyxy.tolist(), sample.ignored) == ([[0, 0, 16, 32]], ())
