"""Damaged AIS gives the reports that are left, or a message that names the cause."""

import os
import signal
import threading

import numpy as np
import pytest
from made_ais import HERE, nested, nmea_of, read, table
from support import write

from sarnets import SarnetsError
from sarnets.maritime.ais import sources, sql


def test_a_name_that_is_not_utf_8_costs_no_report(noaa, tmp_path):
    found = read(write(tmp_path / "old.csv", noaa.read_text().replace("SIMULATED 2", "SØLV").encode("latin-1")))
    assert (len(found.mmsi), found.name[0]) == (20, "S\ufffdLV")


@pytest.mark.parametrize(
    ("text", "bad"),
    [
        (table, "7,soon,44,-32.5\n8,2024-05-14 07:52,44°,-32.5\n<<< connection lost >>>\n"),
        (table, "no. 2,2024-05-14 07:52,44,-32.5\n2.19E+08,2024-05-14 07:52,44,-32.5\n,2024-05-14 07:52,44,-32.5\n"),
        (nested, '\n{"MetaData": {"MMSI": 7\n}}\n<<< connection lost >>>\n'),
        (nmea_of, "\\c:1715673150*00\\!AIVDM,1,1,,,15Di=4002i<chWiba2`rPpD:04;`,0*38\n!AIVDM,1,1,\n\udcff\udcfe\n"),
    ],
    ids=["values", "MMSIs", "JSON", "NMEA"],
)
def test_a_few_unreadable_rows_are_counted_and_do_not_reject_the_file(noaa, tmp_path, text, bad):
    path = write(tmp_path / "few.txt", (text(noaa) + bad).encode(errors="surrogateescape"))
    found, unreadable = sources.read(path, None, HERE)
    assert (len(found.mmsi), unreadable.rows) == (20, 3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("2024-05-14", "2024-05-15"), "does not cover.*2024-05-15 07:49"),
        (lambda text: text.replace(",-32.", ",-12."), "does not cover"),
        (lambda text: text.replace("2024-05-14T", "05/04/2024 "), "day first or month first"),
        (lambda text: text.replace("LAT", "north"), "no column named like lat.*--ais-column lat=NAME"),
        (lambda text: text.replace("2024-05-14T", "soon "), '20 of 21 rows cannot be read.*"soon 07'),
        (lambda text: text.replace(",44.", ",44°"), "cannot be read"),
        (lambda text: text + text.replace("LAT,LON", "LON,LAT"), "second header"),
        (lambda text: "Name,MMSI,Time,Lat,Lon" + "\nA, B,7,2024-05-14 07:52,44,-32.5" * 3, "more cells than the"),
        (lambda text: text.splitlines()[0], "no position reports"),
        (lambda text: text.encode("utf-16"), "not UTF-8"),
        (lambda text: "!AIVDM,1,1,,,15Di=4002i<chWiba2`rPpD:04;`,0*37", "no times"),
        (lambda text: "PAR1" + text, "cannot be read as AIS"),
        (lambda text: text + "x" * 5_000_000 + "\n", "longer than the limit"),
    ],
)
def test_a_file_that_cannot_serve_is_an_error_and_not_a_sea_of_dark_ships(noaa, tmp_path, change, cause):
    with pytest.raises(SarnetsError, match=f"bad.csv: .*{cause}"):
        read(write(tmp_path / "bad.csv", change(noaa.read_text())))


def test_ctrl_c_does_not_blame_the_file(request):
    # A job that a shell started in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt), sql.blaming("day.csv"), sql.connect() as database:
        timer.start()
        database.execute("SELECT max(hash(range)) FROM range(10000000000)")


@pytest.mark.parametrize("text", [table, nested, nmea_of])
def test_damage_gives_reports_or_one_line_and_never_a_crash(noaa, tmp_path, text):
    rng, clean = np.random.default_rng(0), np.frombuffer(text(noaa).encode(), np.uint8)
    for _ in range(4):
        damaged = clean.copy()
        damaged[rng.integers(len(clean) // 10, len(clean), 3)] = rng.choice(list(b"\"',;\\{}\n\0-e*"), 3)
        found = read(write(tmp_path / "damaged.txt", damaged.tobytes()))
        assert len(found.mmsi) >= 14
