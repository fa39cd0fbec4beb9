"""AIS as people hold it gives the same reports."""

import csv
import gzip
from datetime import datetime

import duckdb
import numpy as np
import pandas as pd
import pytest
from made_ais import NOON, assert_as_noaa, frame_of, halves, nested, nmea_of, read, table, zipped
from support import write

from sarnets import SarnetsError
from sarnets.maritime.ais import sources
from sarnets.maritime.ais.reports import Vicinity


def danish(noaa):
    lines = ["# Timestamp,Type of mobile,MMSI,Latitude,Longitude,Navigational status,ROT,SOG,COG,Heading,Name"]
    for mmsi, time, lat, lon, sog, cog, name in csv.reader(table(noaa, time="%d/%m/%Y %H:%M:%S").splitlines()[1:]):
        lines.append(f"{time},Class A,{mmsi},{lat},{lon},Under way,,{sog},{cog},,{name}")
    return "\n".join([*lines, f"{time},Base Station,2190064,{lat},{lon},Unknown value,,,,,"])


SPELLINGS = {
    "Danish": danish,
    "NOAA since 2025": lambda noaa: table(
        noaa, "mmsi,base_date_time,latitude,longitude,sog,cog,vessel_name", "%Y-%m-%d %H:%M:%S"
    ),
    "spreadsheet": lambda noaa: (
        "\ufeffAIS export\r\n\r\n" + table(noaa, separator=";").replace(".", ",").replace("\n", "\r\n;;;;;;\r\n")
    ),
    "tabs and units": lambda noaa: table(
        noaa, " Mmsi ,Time (UTC),Lat [deg],LONG,Speed,Course,Ship Name", separator="\t"
    ),
    "grouped MMSIs": lambda noaa: table(noaa, separator=";").replace("10000000", "100.000.00"),
    "zone in the heading": lambda noaa: table(noaa, "MMSI,Time (UTC-3),Lat,Lon,SOG,COG,Name", shift_hours=-3),
    "bad rows elsewhere": lambda noaa: table(noaa) + "5,soon,12,9\n5,2020-01-01 00:00,1.2.3,9\n6,N/A,44,-32.5\n",
    "joined exports": lambda noaa: table(noaa) + table(noaa),
    "American": lambda noaa: table(noaa, time="%-m/%d/%Y %-I:%M:%S %p"),
    "German": lambda noaa: table(noaa, time="%d.%m.%y %H:%M:%S"),
    "years of two lengths": lambda noaa: table(noaa, time="%d.%m.%Y %H:%M:%S").replace(".2024", ".24", 7),
    "month's name": lambda noaa: table(noaa, time="%d-%b-%Y %H:%M:%S"),
    "zone": lambda noaa: table(noaa, time="%Y-%m-%dT%H:%M:%S.000+02:00", shift_hours=2),
    "date and time apart": lambda noaa: table(noaa, "MMSI,Date,Time,Lat,Lon,SOG,COG,Name", "%Y-%m-%d,%H:%M:%S"),
    "Go's times": lambda noaa: table(noaa, time="%Y-%m-%d %H:%M:%S.000000000 +0000 UTC"),
    "a space before the offset": lambda noaa: table(noaa, time="%Y-%m-%d %H:%M:%S +0530", shift_hours=5.5),
    "a zone in the heading and in the time": lambda noaa: table(
        noaa, "MMSI,Time (UTC+2),Lat,Lon,SOG,COG,Name", "%Y-%m-%dT%H:%M:%S+02:00", shift_hours=2
    ),
    "a stray quote": lambda noaa: table(noaa).replace("SIMULATED 3", '"SIMULATED 3', 1),
    "two stray quotes": lambda noaa: table(noaa).replace("SIMULATED 3", '"SIMULATED 3', 2),
    "a stray quote in a column that is not read": lambda noaa: (
        table(noaa)
        .replace("\n", ",x,y\n")
        .replace("SIMULATED 3,x", 'SIMULATED 3,"x', 1)
        .replace(",x,y", ",IMO,Cargo", 1)
    ),
    "no header": lambda noaa: "\n".join(
        ";".join([*cells[:10], "", "", *cells[10:]]) for cells in csv.reader(danish(noaa).splitlines()[1:])
    ),
    "not available": lambda noaa: (
        table(noaa) + "100000002,2024-05-14T07:52:30,91,181,102.3,360,\n100000003,2024-05-14T07:52:30,,,,,\n"
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_csv_as_people_save_it_gives_the_same_reports(noaa, tmp_path, spelling):
    assert_as_noaa(write(tmp_path / "it's [1]*.csv", SPELLINGS[spelling](noaa)))


def through_duckdb(noaa, path, columns="*"):
    duckdb.execute(f"COPY (SELECT {columns} FROM read_csv('{noaa}')) TO '{path}'")
    return path


def geo_frame(noaa):
    geopandas, frame = pytest.importorskip("geopandas"), frame_of(noaa)
    points = geopandas.points_from_xy(frame.pop("LON"), frame.pop("LAT"), crs=4326)
    return geopandas.GeoDataFrame(frame, geometry=points).to_crs(3857)


def folder_of(noaa, folder):
    halves(noaa, folder)
    write(folder / "README.txt", "Two files of AIS.\n")
    write(folder / "results.csv", "time,xmin,lon,lat,mmsi,ais_distance_m\n2024-05-14T07:52:30Z,1,-32.5,44,9,1\n")
    write(folder / "._0.csv", b"\0\5\x16\7")
    return folder


def with_a_list_of_ships(noaa, folder):
    frame_of(noaa)[["MMSI", "VesselName"]].to_csv(folder / "ships.csv")
    frame_of(noaa).drop(columns="VesselName").to_csv(folder / "positions.csv")
    return folder


FORMATS = {
    "zip": lambda noaa, to: zipped(to / "day.ZIP", AIS_CSV=noaa.read_text(), README_txt="A day."),
    "gzip": lambda noaa, to: write(to / "day.csv.gz", gzip.compress(noaa.read_bytes())),
    "zstd": lambda noaa, to: through_duckdb(noaa, to / "day.csv.zst"),
    "Parquet": lambda noaa, to: through_duckdb(noaa, to / "day.parquet"),
    "Parquet with Unix time": lambda noaa, to: through_duckdb(
        noaa, to / "day.parquet", "* REPLACE (epoch_ms(BaseDateTime) AS BaseDateTime)"
    ),
    "points as text": lambda noaa, to: through_duckdb(
        noaa, to / "day.csv", "* EXCLUDE (LAT, LON), 'POINT (' || LON || ' ' || LAT || ')' AS geometry"
    ),
    "JSON lines": lambda noaa, to: through_duckdb(noaa, to / "day.json"),
    "nested JSON": lambda noaa, to: write(to / "day.jsonl", nested(noaa)),
    "a JSON array": lambda noaa, to: write(
        to / "day.json", frame_of(noaa).to_json(orient="records", date_format="iso", indent=1)
    ),
    "NMEA": lambda noaa, to: write(to / "day.nm4", nmea_of(noaa)),
    "NMEA in gzip": lambda noaa, to: write(to / "day.log.gz", gzip.compress(nmea_of(noaa).encode())),
    "a frame": lambda noaa, to: frame_of(noaa),
    "a frame of text": lambda noaa, to: pd.read_csv(noaa, dtype=str),
    "a frame indexed by local time": lambda noaa, to: (
        frame_of(noaa).set_index("BaseDateTime").tz_localize("UTC").tz_convert("Asia/Tokyo")
    ),
    "a frame of points": lambda noaa, to: geo_frame(noaa),
    "two files": halves,
    "a folder": folder_of,
    "a list of ships beside the positions": with_a_list_of_ships,
}


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_reports(noaa, tmp_path, kind):
    assert_as_noaa(FORMATS[kind](noaa, tmp_path))


def test_columns_can_be_named_or_numbered(noaa, tmp_path):
    odd = write(tmp_path / "odd.csv", table(noaa, "ship's id,When,N,E,SOG,COG,Name"))
    assert_as_noaa(odd, mmsi="Ship's ID", time="when", lat="N", lon="E")
    bare = write(tmp_path / "bare.csv", table(noaa).partition("\n")[2])
    assert_as_noaa(bare, mmsi=1, time=2, lat=3, lon=4, sog=5, cog=6, name=7)
    for named, cause in (({"mmsi": "id"}, "no column 'id'"), ({"ship": "MMSI"}, "not the role")):
        with pytest.raises(SarnetsError, match=cause):
            read(noaa, **named)


CASES = {
    "Brest": "sourcemmsi,navigationalstatus,speedoverground,courseoverground,lon,lat,t\n"
    "7,0,9.9,150.5,-32.5,44,1715673150",
    "Global Fishing Watch": "ssvid,timestamp,lon,lat,speed,course\n7,2024-05-14 07:52:30 UTC,-32.5,44,9.9,150.5",
    "Spire": "mmsi,static_timestamp,position_timestamp,latitude,longitude,speed,course\n"
    "7,2024-04-01T05:30:01Z,2024-05-14T07:52:30Z,44,-32.5,9.9,150.5",
    "tenths": "MMSI,TIMESTAMP,LAT,LON,SPEED,COURSE,STATUS,SHIP_ID\n7,1715673150,44,-32.5,99,150.5",
    "not tenths": "MMSI,TIMESTAMP,LAT,LON,SPEED,COURSE,SHIP_ID\n7,1715673150,44,-32.5,9.9,150.5",
    "tenths by the heading": "MMSI,TIMESTAMP,LAT,LON,SPEED (KNOTSx10),COURSE\n7,1715673150,44,-32.5,99,150.5",
    "km/h": "MMSI,TIMESTAMP,LAT,LON,Speed (km/h),Course\n7,1715673150000,44,-32.5,18.335,150.5",
    "m/s": "MMSI,TIMESTAMP,LAT,LON,sog [m/s],cog\n7,1715673150000000,44,-32.5,5.093,150.5",
    "gpsd": '{"type":1,"repeat":0,"mmsi":7,"rxtime":"20240514075230","lat":44,"lon":-32.5,"speed":9.9,"course":150.5}\n'
    '{"type":4,"repeat":0,"mmsi":8,"rxtime":"20240514075230","lat":44,"lon":-32.5}',
}


@pytest.mark.parametrize("publisher", CASES)
def test_publishers_columns_and_units(tmp_path, publisher):
    found = read(write(tmp_path / "one.txt", CASES[publisher]))
    assert (found.mmsi.tolist(), found.seconds[0], found.lat[0], found.course_deg[0]) == ([7], 0, 44, 150.5)
    assert found.knots[0] == pytest.approx(9.9, abs=1e-3)


def test_what_is_not_a_ship_is_told_by_message_type_or_number(tmp_path):
    kinds = {
        (219000001, "Class A", "SAR"): "ship",
        (2190001, "Class B", ""): "ship",
        (990000006, "AtoN", ""): "aid",
        (219000002, "21", ""): "aid",
        (219000003, "", "Aid to navigation"): "aid",
        (992191001, "", ""): "aid",
        (992196001, "21", ""): "marker",
        (992191002, "18", ""): "marker",
        (219000009, "Base Station", ""): None,
        (219000010, "4", ""): None,
        (2190002, "", ""): None,
        (2918, "SAR Airborne", ""): None,
        (111219001, "", ""): None,
        (219000011, "Man Overboard Device", ""): None,
        (970010001, "1", ""): None,
    }
    rows = [f"{mmsi},{message},{kind},1715673150,44,-32.5" for mmsi, message, kind in kinds]
    found = read(write(tmp_path / "a.csv", "\n".join(["MMSI,Type of mobile,Ship type,time,lat,lon", *rows])))
    assert dict(zip(found.mmsi, found.kind, strict=True)) == {key[0]: kind for key, kind in kinds.items() if kind}


def test_a_ship_keeps_few_reports_however_many_it_sends():
    seconds = np.arange(-20_000, 20_000)
    found = read(pd.DataFrame({"mmsi": 7, "time": NOON.timestamp() + seconds, "lat": 44.01, "lon": -32.51}))
    assert len(found.mmsi) < 30 and {0, -1} <= set(found.seconds)


@pytest.mark.parametrize(
    ("file", "time", "expected"),
    [
        ("danish_ferry.csv", "2022-10-15 11:16:01", (219000734, "ANE LAESOE", 54, "Passenger")),
        ("danish_mixed.csv", "2021-09-07 00:00:04", (244178000, "SHETLAND", 110, "Cargo")),
        ("noaa_20230101.csv", "2023-01-11 00:00:00", (636021061, "MSC NAISHA III", 208, "Cargo")),
        ("tag_blocks.nm4", "2021-11-01 01:58:09", (995126084, "TUHUA REEF", None, "")),
    ],
)
def test_real_files_read_whole(real_data, file, time, expected):
    world = Vicinity(datetime.fromisoformat(f"{time}+00:00"), (0, 0), (180, 90))
    found, unreadable = sources.read(real_data / "ais" / file, None, world)
    rows = zip(
        found.mmsi, found.name, np.where(np.isnan(found.length_m), None, found.length_m), found.type, strict=True
    )
    assert expected in set(rows)
    assert unreadable.rows == 0
