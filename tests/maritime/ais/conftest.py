"""The AIS that the other formats are made from."""

from datetime import timedelta

import pytest
from made_ais import NOON
from support import write


@pytest.fixture(scope="module")
def noaa(tmp_path_factory):
    """Five ships with four reports each."""
    rows = [
        f"{100000001 + ship},{NOON + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S},{44.01 + ship / 100:.2f},"
        f"{-32.5 + seconds / 20_000:.4f},7.8,90.0,SIMULATED {ship + 1}"
        for ship in range(1, 6)
        for seconds in (-170, -50, 70, 190)
    ]
    header = "MMSI,BaseDateTime,LAT,LON,SOG,COG,VesselName"
    return write(tmp_path_factory.mktemp("ais") / "ais.csv", "\n".join([header, *rows]) + "\n")
