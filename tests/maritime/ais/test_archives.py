"""A folder of AIS serves scene after scene, and is read no more than it must be."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from made_ais import HERE, NOON, assert_as_noaa, halves, nmea_of, read, table, zipped
from support import write

from sarnets import SarnetsError
from sarnets.maritime.ais import files, joining, nmea, reports, tables
from sarnets.maritime.ais.reports import Vicinity


def test_too_many_files_are_refused(noaa, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILES", 1)
    halves(noaa, tmp_path)
    for many in (tmp_path, zipped(tmp_path / "a.zip", a_csv="", b_csv="")):
        with pytest.raises(SarnetsError, match="limit of 1 files"):
            read(many)


def days(noaa, folder, count):
    for day in range(count):
        write(folder / f"{day}.csv", table(noaa, shift_hours=24 * day).replace("SIMULATED", f"DAY {day}"))
    return [Vicinity(NOON + timedelta(days=day), HERE.lonlat, HERE.reach_deg) for day in range(count)]


def test_scene_after_scene_reads_only_its_own_files_and_then_none(noaa, tmp_path, monkeypatch):
    scenes, opened, of_csv = days(noaa, tmp_path, 3), [], tables.of_csv
    monkeypatch.setattr(tables, "of_csv", lambda *given: opened.append(given[1].stem) or of_csv(*given))
    with ThreadPoolExecutor(2) as pool:
        names = list(pool.map(lambda scene: read(tmp_path, scene).name[0], [scenes[0]] * 4 + [scenes[2]]))
    assert names == ["DAY 0 2"] * 4 + ["DAY 2 2"]
    assert sorted(opened) == ["0", "0", "1", "2", "2"]


def test_an_nmea_log_is_decoded_once_and_only_for_a_scene_of_its_time(noaa, tmp_path, monkeypatch):
    path, decoded, decode = write(tmp_path / "a.nm4", nmea_of(noaa)), [], nmea.decode
    monkeypatch.setattr(nmea, "decode", lambda lines: decoded.append(1) or decode(lines))
    with pytest.raises(SarnetsError, match=r"it has 2024-05-14 07:49 to 2024-05-14 07:55 UTC$"):
        read(path, Vicinity(NOON + timedelta(days=3), HERE.lonlat, HERE.reach_deg))
    assert not decoded
    assert [len(read(path).mmsi) for _ in range(2)] == [20, 20] and len(decoded) == 1


def test_a_file_that_has_changed_is_never_served_as_it_was(noaa, tmp_path):
    first, second = days(noaa, tmp_path, 2)
    assert [read(tmp_path, first).name[0] for _ in range(3)] == ["DAY 0 2"] * 3
    before = (path := tmp_path / "0.csv").stat()
    path.write_text(path.read_text().replace("DAY 0", "DAY X"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert read(tmp_path, first).name[0] == "DAY X 2"
    (tmp_path / "1.csv").unlink()
    with pytest.raises(SarnetsError, match="does not cover"):
        read(tmp_path, second)


def test_parsed_copies_stay_within_their_room(noaa, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_PARSED_BYTES", 1)
    folders = []
    for scene in days(noaa, tmp_path, 2):
        read(tmp_path, scene), read(tmp_path, scene)
        folders += [copy.folder for copy in files._parsed.values()]
    assert [folder.exists() for folder in folders] == [False, True]


def a_file_a_row(noaa):
    """In two orders of columns, in Windows' lines and with no last line break, beside a README."""
    header, *rows = noaa.read_text().splitlines()
    texts = [f"{header}\r\n{row}" for row in rows]
    texts[::2] = ["\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()) for text in texts[::2]]
    return {"README_txt": "Some AIS.\n"} | {f"{number}_csv": text for number, text in enumerate(texts)}


def a_file_a_sentence(noaa):
    return {f"{number:02}_nm4": line for number, line in enumerate(nmea_of(noaa).splitlines())}


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize(("texts", "layouts"), [(a_file_a_row, 2), (a_file_a_sentence, 1)])
def test_many_small_files_cost_one_query_for_each_layout(noaa, tmp_path, monkeypatch, texts, layouts, is_zipped):
    for name, text in ({} if is_zipped else texts(noaa)).items():
        write(tmp_path / name.replace("_", "."), text)
    queries, keep = [], reports.keep
    monkeypatch.setattr(reports, "keep", lambda *given: queries.append(1) or keep(*given))
    assert_as_noaa(zipped(tmp_path / "all.zip", **texts(noaa)) if is_zipped else tmp_path)
    assert len(queries) == layouts


def test_a_change_to_one_of_many_small_files_is_noticed_and_a_fault_names_them(noaa, tmp_path):
    for number in range(joining.FROM_FILES):
        write(tmp_path / f"{number:02}.csv", noaa.read_text())
    assert [len(read(tmp_path).mmsi) for _ in range(3)] == [20] * 3
    write(tmp_path / "07.csv", noaa.read_text().replace("100000002", "100000009"))
    assert 100000009 in read(tmp_path).mmsi
    write(tmp_path / "07.csv", noaa.read_text() + noaa.read_text().replace("LAT,LON", "LON,LAT"))
    with pytest.raises(SarnetsError, match=r"00.csv and 19 more like it: .*second header"):
        read(tmp_path)


def test_a_zip_with_a_wrong_checksum_is_refused(noaa, tmp_path):
    path = zipped(tmp_path / "day.zip", a_csv=noaa.read_text())
    path.write_bytes(path.read_bytes().replace(b"44.02", b"44.92"))
    with pytest.raises(SarnetsError, match=r"day\.zip: is damaged"):
        read(path)
