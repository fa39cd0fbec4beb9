"""Raw sentences become the rows of a table."""

import duckdb
import numpy as np
import pyais
import pytest
from made_ais import read, sentences
from support import write

from sarnets.maritime.ais import nmea, positions


def test_static_rows_give_names_lengths_and_types(tmp_path):
    lines = [
        *sentences(1715673150, type=18, mmsi=7, lat=44, lon=-32.5),
        *sentences(1715603150, type=24, partno=0, mmsi=7, shipname="PUFFIN"),
        *sentences(1715603151, type=24, partno=1, mmsi=7, to_bow=12, to_stern=6, ship_type=30),
    ]
    found = read(write(tmp_path / "a.nmea", "\n".join(lines)))
    assert (found.name[0], found.length_m[0], found.type[0], found.antenna_aft_m[0]) == ("PUFFIN", 18, "Fishing", 3)


def test_a_long_range_speed_of_63_is_not_available(tmp_path):
    lines = sentences(1715673150, type=27, mmsi=7, lat=44, lon=-32.5, speed=63, course=511)
    found = read(write(tmp_path / "a.nmea", lines[0]))
    assert np.isnan([found.knots[0], found.course_deg[0]]).all() and found.is_coarse[0]


@pytest.mark.parametrize("line", ["{},rSTATION,1715673150", "2024-05-14 07:52:30 {}", "1715673150.0;{}"])
def test_nmea_times_may_stand_beside_the_sentence(tmp_path, line):
    (sentence,) = pyais.encode_dict({"type": 1, "mmsi": 7, "lat": 44, "lon": -32.5})
    assert read(write(tmp_path / "a.log", line.format(sentence))).seconds.tolist() == [0]


def test_interleaved_parts_from_two_receivers_are_not_mixed():
    a, b = (pyais.encode_dict({"type": 5, "mmsi": n, "shipname": f"SHIP {n}"}, seq_id=1) for n in (7, 8))
    lines = [f"\\g:1-2-1,c:5*00\\{a[0]}", f"\\g:1-2-2,c:6*00\\{b[0]}", f"\\g:2-2-1*00\\{a[1]}", f"\\g:2-2-2*00\\{b[1]}"]
    rows = nmea.decode(zip(lines, "56??", strict=True))
    assert [(row[0], row[7], row[-1]) for row in rows] == [(7, "SHIP 7", "5"), (8, "SHIP 8", "6")]


def test_position_reports_decoded_in_sql_are_as_pyais_decodes_them():
    rng, headings = np.random.default_rng(0), ["mmsi", "lat", "lon", "sog", "cog", "heading", "status", "msg_type"]
    letters = [chr(code) for code in (*range(48, 88), *range(96, 120))]
    bodies = [f"AIVDM,1,1,,B,{kind}{''.join(rng.choice(letters, 27))},0" for kind in "123B" * 50]
    lines = [f"!{body}*{np.bitwise_xor.reduce(list(body.encode())):02X}" for body in bodies]
    source = f"(SELECT unnest({[*lines, lines[0].replace(',B,', ',A,')]}) AS line, 'now' AS time)"
    *rows, damaged = duckdb.sql(positions.rows(source, headings)).fetchall()
    for (mmsi, *numbers, _), message in zip(rows, map(pyais.decode, lines), strict=True):
        place, motion = (message.lat, message.lon), (message.speed, message.course, message.heading)
        assert (int(mmsi), *numbers[:5]) == pytest.approx((message.mmsi, *place, *motion), abs=1.1e-6, rel=0)
        assert numbers[6] == message.msg_type and (numbers[5] is None) == (message.msg_type == 18)
        assert message.msg_type == 18 or message.status in (numbers[5], 15)  # pyais calls the reserved ones 15.
    assert damaged[0].startswith("NMEA !AIVDM") and set(damaged[1:]) == {None}
