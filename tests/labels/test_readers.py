import numpy as np
import pytest
from support import chip, make_folder, voc_xml, write

from sarnets import SarnetsError, labels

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
        ("a.txt", "0 80 48 20 10", "fractions"),
        ("a.txt", "0 0.5 0.5 0.1", "line 1"),
        ("a.json", '{"images": [{"id": 1}], "categories": []}', "file_name"),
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
