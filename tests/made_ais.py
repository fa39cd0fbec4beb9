"""Five ships' AIS in several formats, and the reports that each must give."""

import csv
import json
import zipfile
from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pyais
import pytest
from support import write

from sarnets.maritime.ais import sources
from sarnets.maritime.ais.reports import Vicinity

NOON = datetime(2024, 5, 14, 7, 52, 30, tzinfo=timezone.utc)


HERE = Vicinity(NOON, (-32.5, 44), (1, 1))


def read(ais, vicinity=HERE, **named):
    return sources.read(ais, named, vicinity)[0]


def assert_as_noaa(ais, **named):
    found, unreadable = sources.read(ais, named, HERE)
    assert unreadable.rows == 0, unreadable.example
    assert found.mmsi.tolist() == np.repeat(range(100000002, 100000007), 4).tolist()
    assert found.name.tolist() == [f"SIMULATED {mmsi % 10}" for mmsi in found.mmsi]
    assert found.seconds.tolist() == [-170, -50, 70, 190] * 5
    assert found.lat == pytest.approx(44 + found.mmsi % 10 / 100, abs=2e-6)
    assert found.lon == pytest.approx(-32.5 + found.seconds / 20_000, abs=2e-6)
    assert (found.knots.round(3) == 7.8).all() and (found.course_deg == 90).all()


def table(noaa, header=None, time="%Y-%m-%dT%H:%M:%S", separator=",", shift_hours=0):
    first, *rows = csv.reader(noaa.read_text().splitlines())
    for row in rows:
        row[1] = (datetime.fromisoformat(row[1]) + timedelta(hours=shift_hours)).strftime(time)
    return "\n".join(separator.join(row) for row in [header.split(",") if header else first, *rows]) + "\n"


def sentences(time, **message):
    parts = pyais.encode_dict(message, sentence_type="VDM")
    return [f"\\s:1,c:{time}*00\\{parts[0]}", *parts[1:]]


def nmea_of(noaa):
    lines = []
    for mmsi, time, lat, lon, sog, cog, name in list(csv.reader(noaa.read_text().splitlines()))[1:]:
        unix = int(datetime.fromisoformat(f"{time}+00:00").timestamp())
        lines += sentences(unix, type=1, mmsi=mmsi, lat=float(lat), lon=float(lon), speed=float(sog), course=float(cog))
        lines += sentences(unix, type=5, mmsi=mmsi, shipname=name, to_bow=80, to_stern=20, ship_type=70)
    return "\n".join(lines) + "\n"


def frame_of(noaa):
    return pd.read_csv(noaa, parse_dates=["BaseDateTime"])


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name.replace("_", "."), text)
    return path


def nested(noaa):
    return "\n".join(
        json.dumps(
            {
                "MetaData": {"MMSI": row.MMSI, "ShipName": row.VesselName, "time_utc": f"{row.BaseDateTime} +0000 UTC"},
                "Message": {
                    ("ClassA", "ClassB")[row.MMSI % 2]: {
                        "Latitude": row.LAT,
                        "Longitude": row.LON,
                        "Sog": row.SOG,
                        "Cog": row.COG,
                        "Timestamp": 31,
                    }
                },
            }
        )
        for row in frame_of(noaa).itertuples()
    )


def halves(noaa, folder):
    header, *rows = noaa.read_text().splitlines()
    return [write(folder / f"{half}.csv", "\n".join([header, *rows[half::2]])) for half in range(2)]
