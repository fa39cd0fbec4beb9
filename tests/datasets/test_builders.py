import numpy as np
import pytest
import tensorflow_datasets as tfds
from support import bounds, chip, make_folder, voc_xml, write
from tensorflow_datasets.core.utils import gcs_utils

import sarnets.datasets
from sarnets.evaluation import evaluate


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in ("is_dataset_on_gcs", "gcs_dataset_info_files"):
        monkeypatch.setattr(gcs_utils, name, lambda *_: pytest.fail("asked Google's bucket"))
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    monkeypatch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path / "tfds"))

    def loaded(name, manual_dir):
        config = {"download_config": tfds.download.DownloadConfig(manual_dir=manual_dir)}
        splits = tfds.load(name, download_and_prepare_kwargs=config)
        return {str(split): list(tfds.as_numpy(examples)) for split, examples in splits.items()}

    return loaded


def counts(splits):
    return {name: len(examples) for name, examples in splits.items()}


def test_ssdd_has_its_splits_boxes_hulls_and_flag_and_serves_as_data(load, ssdd):
    splits = load("ssdd", ssdd)
    assert counts(splits) == {"train": 14, "validation": 1, "test": 4, "test_inshore": 1, "test_offshore": 3}
    (example,), corners = splits["test_inshore"], chip(1)[1]
    assert (example["image"].shape, example["image/filename"], example["inshore"]) == ((128, 160, 3), b"000001.jpg", 1)
    assert np.allclose(example["objects"]["bbox"], bounds(corners)[:, [1, 0, 3, 2]] / (128, 160, 128, 160))
    assert np.allclose(example["objects"]["rotated_box"], corners)
    by_name, by_folder = (evaluate("sarnet_nano", data).to_dict() for data in ("ssdd", ssdd))
    assert by_name["inshore"]["correct"] == by_folder["inshore"]["correct"] > 0


def test_the_papers_split_is_7_2_1(load, ssdd):
    assert counts(load("ssdd/paper", ssdd)) == {"train": 14, "validation": 4, "test": 2}


def test_diversified_takes_voc_chips_with_boxes_on_the_edge_and_16_bits(load, tmp_path):
    make_folder(tmp_path / "manual" / "dssdd", count=9)
    write(tmp_path / "manual" / "dssdd" / "edge.png", chip()[0].astype(np.uint16) * 100)
    write(tmp_path / "manual" / "dssdd" / "edge.xml", voc_xml([(0, 0, 160.0000001, 129)]))
    splits = load("dssdd/diversified", tmp_path / "manual")
    assert counts(splits) == {"train": 7, "validation": 2, "test": 1}
    (edge,) = (one for examples in splits.values() for one in examples if one["image/filename"] == b"edge.png")
    assert edge["objects"]["bbox"].tolist() == [[0, 0, 1, 1]]
    assert np.median(edge["image"]) == pytest.approx(13, abs=1)


def test_dual_polarimetric_reads_its_layout(load, tmp_path):
    root = tmp_path / "manual" / "DSSDD"
    rotated = "<robndbox><cx>20</cx><cy>30</cy><w>20</w><h>4</h><angle>1.5707963</angle></robndbox>"
    for number, split in enumerate(["train"] * 10 + ["test"]):
        write(root / "PNGImages" / split / f"{number:06}.png", np.dstack([chip(number)[0]] * 3))
        write(root / "annotations" / "HorizontalBox" / split / f"{number:06}.xml", voc_xml([(18, 20, 22, 40)]))
        write(
            root / "annotations" / "RotatableBox" / split / f"{number:06}.xml",
            f"<annotation><object><name>ship</name>{rotated}</object></annotation>",
        )
    splits = load("dssdd/dual_polarimetric", tmp_path / "manual")
    assert counts(splits) == {"train": 9, "validation": 1, "test": 1}
    assert bounds(splits["test"][0]["objects"]["rotated_box"]).tolist() == [[18, 20, 22, 40]]


@pytest.mark.parametrize("empty", [True, False])
def test_a_missing_download_names_the_link_and_the_folder(load, tmp_path, empty):
    if not empty:
        write(tmp_path / "manual" / "other.txt", "")
    with pytest.raises(sarnets.SarnetsError) as caught:
        load("ssdd", tmp_path / "manual")
    assert "github.com/TianwenZhang0825/Official-SSDD" in str(caught.value)
    assert str(tmp_path / "manual") in str(caught.value)
