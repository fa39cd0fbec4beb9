"""A table's cells, as people and publishers spell them, as SQL for numbers and times."""

import itertools
import re
from contextlib import suppress
from datetime import datetime

from sarnets.core.errors import InputError
from sarnets.maritime.ais.sql import Database
from sarnets.maritime.ais.tables import Cell, Table

DETAILS = ("sog", "cog", "heading", "status", "name", "length", "bow", "stern", "type", "message", "virtual")
"""The roles that stay as they are written until a scene has chosen its rows."""

_NOT_AVAILABLE = ("", "n/a", "#n/a", "na", "nan", "nat", "null", "none", "-", "unknown", "\\n")
_KNOTS_PER_UNIT = {r"[x*×] ?10|1/10": 0.1, r"km/?h|kph": 1 / 1.852, r"m/s": 3600 / 1852, r"mph": 0.869}
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p")
_DATES = ("%d/%b/%y", "%Y/%m/%d", "%d/%b/%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_NUMERIC_DATE = r"^(\d\d?)[-/.](\d\d?)[-/.]\d\d"
_ABSENT = Cell("", "NULL::VARCHAR")


def number(text: str) -> str:
    """SQL for a number from text, with a decimal comma or a typographic minus."""
    spellings = (text, f"replace({text}, ',', '.')", f"translate({text}, ',−\" ', '.-')")  # From quick to slow.
    return f"coalesce({', '.join(f'try_cast({spelling} AS DOUBLE)' for spelling in spellings)})"


def rows(database: Database, table: Table, name: object) -> str:
    """A query for `mmsi`, `seconds` since 1970, `lon`, `lat`, the `DETAILS` and their units, and `fault`.

    A position that is not available is NULL. `fault` describes a row that cannot be read, and is else NULL.
    """
    cells = {role: table.cells.get(role, _ABSENT) for role in ("mmsi", "time", "lat", "lon", *DETAILS)}
    if point := table.cells.get("point"):
        for group, role in enumerate(("lon", "lat"), 1):
            pattern = r"(?i)point\D*\(\s*(\S+) ([^ )]+)"
            cells[role] = Cell(point.heading, f"regexp_extract({_text(point)}, '{pattern}', {group})")
    if date := table.cells.get("date"):
        clock = f"trim({_text(cells['time'])})"
        joined = f"CASE WHEN regexp_matches({clock}, '^\\d\\d?:') THEN trim({_text(date)}) || ' ' || {clock} END"
        if not cells["time"].type.startswith("TIMESTAMP"):
            cells["time"] = Cell(cells["time"].heading, f"coalesce({joined}, {clock})")
    raw = ", ".join(f"{cell.sql} AS {role}_cell" for role, cell in cells.items())
    source = f"(SELECT {raw}, {table.is_damaged} AS is_damaged, * FROM {table.source})"
    mmsi, time, lat, lon = (cells[role]._replace(sql=f"{role}_cell") for role in ("mmsi", "time", "lat", "lon"))

    typed = (
        f"SELECT {_mmsi(mmsi)} AS as_mmsi, {_seconds(database, time, source, name)} AS as_seconds, "
        f"{_measure(lon)} AS as_lon, {_measure(lat)} AS as_lat, * FROM {source}"
    )
    # Latitude 91 and longitude 181 mean "not available", and receivers without a fix send 0, 0.
    has_no_fix = "as_lat = 91 OR as_lon = 181 OR (as_lon = 0 AND as_lat = 0)"
    checked = f"""SELECT *, as_mmsi >= 0 AND as_mmsi < 1e10 AND as_mmsi = floor(as_mmsi) AS has_mmsi,
        abs(as_lat) <= 90 AND as_lon BETWEEN -180 AND 360 AND NOT ({has_no_fix}) AS has_place,
        abs(as_seconds) < 1e10 AS has_time FROM ({typed})"""
    says_nothing = " OR ".join([has_no_fix, *map(_is_blank, (lat, lon, time))])
    shown = ", ".join(f"coalesce({_text(cell)}, '')[:40]" for cell in (mmsi, time, lat, lon))
    described = f"""printf('MMSI "%s" at time "%s", latitude "%s" and longitude "%s"', {shown})"""
    fault = f"""CASE WHEN is_damaged THEN 'more cells than the header: put names in quotes'
        WHEN has_mmsi AND has_time AND has_place THEN NULL
        WHEN has_mmsi THEN CASE WHEN {says_nothing} THEN NULL ELSE {described} END
        WHEN has_place THEN {described} ELSE 'the text "' || ({table.stray_text})[:60] || '"' END"""
    details = ", ".join(f"{role}_cell" for role in DETAILS)
    metres_per_unit = 0.3048 if re.search("ft|feet", cells["length"].heading.lower()) else 1
    return f"""SELECT CASE WHEN has_mmsi THEN as_mmsi::BIGINT END AS mmsi,
        CASE WHEN has_time THEN as_seconds END AS seconds,
        CASE WHEN has_place THEN as_lon END AS lon, CASE WHEN has_place THEN as_lat END AS lat, {fault} AS fault,
        {_knots_per_unit(table)}::DOUBLE AS knots_per_unit, {metres_per_unit}::DOUBLE AS metres_per_unit,
        {details} FROM ({checked})"""


def _is_number(cell: Cell) -> bool:
    return bool(re.match(r"DOUBLE|FLOAT|DECIMAL|U?(TINY|SMALL|BIG|HUGE)?INT", cell.type))


def _text(cell: Cell) -> str:
    return f"({cell.sql})::VARCHAR"


def _is_blank(cell: Cell) -> str:
    return f"lower(trim(coalesce({_text(cell)}, ''), ' \"')) IN ('" + "', '".join(_NOT_AVAILABLE) + "')"


def _measure(cell: Cell) -> str:
    return f"{cell.sql}::DOUBLE" if _is_number(cell) else number(_text(cell))


def _mmsi(cell: Cell) -> str:
    """With its thousands grouped, or not. A spreadsheet's 2.19E+08 has lost its digits."""
    if _is_number(cell):
        return _measure(cell)
    text = _text(cell)
    is_rounded = f"CASE WHEN contains({text}, '.') THEN regexp_matches({text}, '^\\d\\.\\d{{0,5}}[eE]') END"
    grouped = f"regexp_replace({text}, '[,.''\\s\\pZ]', '', 'g')"
    return f"CASE WHEN {is_rounded} THEN NULL ELSE coalesce({number(text)}, try_cast({grouped} AS DOUBLE)) END"


def _knots_per_unit(table: Table) -> float:
    """By the speed's heading. MarineTraffic's says nothing of its tenths, so its other columns must."""
    headings = set(table.headings)
    if {"SPEED", "STATUS", "COURSE", "TIMESTAMP"} <= headings and {"SHIP_ID", "DSRC"} & headings:
        return 0.1
    speed = table.cells.get("sog", _ABSENT).heading.lower()
    return next((knots for unit, knots in _KNOTS_PER_UNIT.items() if re.search(unit, speed)), 1)


def _seconds(database: Database, time: Cell, source: str, name: object) -> str:
    """SQL for seconds since 1970, from a timestamp, ISO 8601, a spreadsheet's spellings or days, or Unix time."""
    if time.type == "TIMESTAMP WITH TIME ZONE":
        return f"epoch({time.sql})"
    ahead = _zone_seconds(time.heading, name)
    if time.type.startswith("TIMESTAMP"):
        return f"epoch({time.sql}::TIMESTAMP) - {ahead}"
    raw = _text(time)
    text, unix = f"trim({raw}, ' \"')", _measure(time)
    counted = f"""CASE WHEN {unix} BETWEEN 1e8 AND 1e10 THEN {unix} WHEN {unix} BETWEEN 1e11 AND 1e13 THEN {unix} / 1e3
        WHEN {unix} BETWEEN 1e14 AND 1e16 THEN {unix} / 1e6 WHEN {unix} BETWEEN 1e17 AND 1e19 THEN {unix} / 1e9
        WHEN {unix} BETWEEN 2e4 AND 1e5 THEN round(({unix} - 25569) * 86400) - {ahead} END"""
    texts = f"SELECT {text} AS text FROM {source}"
    query = f"FROM ({texts}) WHERE text > '' LIMIT 200"
    first_texts = [] if _is_number(time) else [text for (text,) in database.execute(query).fetchall()]
    order = _date_order(database, texts, first_texts, time, name)
    dates = (f"{order}/%y", f"{order}/%Y", *_DATES) if order else _DATES
    spellings = [f"{date} {clock}" for date in dates for clock in _CLOCKS]
    spellings += ["%Y%m%d_%H%M%S", "%Y%m%dT%H%M%S", "%Y%m%d%H%M%S"]
    slashed = f"regexp_replace(regexp_replace({text}, '^(\\w+)[-.](\\w+)[-.]', '\\1/\\2/'), ' ?(UTC|GMT|Z)$', '')"
    spelled = f"epoch(try_strptime({slashed}, {spellings})) - {ahead}"
    if _is_number(time):
        return f"coalesce({counted}, {spelled})"
    # Go writes "+0000 UTC", and many programs put a space before the offset.
    iso = f"regexp_replace(upper({text}), ' ([-+]\\d\\d:?\\d\\d)( [-+\\w]+)?$', '\\1')"
    unzoned = f"CASE WHEN regexp_matches({text}, ':.*[-+A-Za-z]') THEN 0 ELSE {ahead} END"
    usual = "NULL"
    if spelling := first_texts and _spelling_of(first_texts[-1], dates):
        parsed = f"epoch(try_strptime({raw}, '{spelling}'))"
        usual = f"nullif(greatest({parsed}, 0), 0) - {ahead}"  # Its %Y takes "24" for the year 24.
    # The first three are the file's own spelling and the publishers', which spares most rows the slow ways.
    return f"""coalesce({usual},
        CASE WHEN strlen({raw}) = 19 AND {raw} BETWEEN '2000' AND '209:' AND {raw} LIKE '%:%:%'
            THEN epoch(try_cast({raw} AS TIMESTAMP)) - {ahead} END,
        CASE WHEN suffix({raw}, 'Z') AND {raw} BETWEEN '2000' AND '209:'
            THEN epoch(try_cast({raw} AS TIMESTAMP)) END,
        CASE WHEN NOT contains({raw}, ':') THEN {counted} END,
        CASE WHEN {text} LIKE '____-%:%' AND NOT {text} ILIKE '%m'
            THEN epoch(try_cast({iso} AS TIMESTAMPTZ)) - {unzoned if ahead else 0} END,
        {spelled})"""


def _spelling_of(text: str, dates: tuple[str, ...]) -> str | None:
    """The format of a time that is neither ISO 8601 nor a number, if it is one of these dates and a clock."""
    if re.match(r"\d{4}-|[\d.]+$", text):
        return None
    for date, mark, clock in itertools.product(dates, "/.-", _CLOCKS):
        spelling = f"{date.replace('/', mark)} {clock}"
        with suppress(ValueError):
            datetime.strptime(text, spelling)
            return spelling
    return None


def _zone_seconds(heading: str, name: object) -> int:
    """How far ahead of UTC a heading such as "Time (UTC+2)" says that its times are."""
    if zone := re.search(r"(?:UTC|GMT) ?([-+])(\d\d?):?(\d\d)?", heading.upper()):
        return int(f"{zone[1]}1") * (3600 * int(zone[2]) + 60 * int(zone[3] or 0))
    if re.search(r"[(\[](LOCAL|LT|(?!GMT)[A-Z]{2,3}T)\b", heading.upper()):
        raise InputError(f"{name}: the zone of {heading!r} is unclear: give times in UTC, or write it as (UTC+2)")
    return 0


def _date_order(database: Database, texts: str, first_texts: list[str], time: Cell, name: object) -> str | None:
    """How dates such as 02/01/2024 are meant, from the publisher or from any date that can be read one way only.

    None for a table that writes its dates otherwise.
    """
    if time.heading.strip().lower() == "# timestamp":  # The Danish Maritime Authority's.
        return "%d/%m"
    numeric = [text for text in first_texts if re.match(_NUMERIC_DATE, text)]
    if len(numeric) <= sum(text[0].isdigit() for text in first_texts) / 2:
        return None
    if re.match(r"\d+\.", first := numeric[0]):
        return "%d/%m"
    a, b = (f"try_cast(regexp_extract(day, '{_NUMERIC_DATE}', {group}) AS INT)" for group in (1, 2))
    query = f"SELECT max({a}), max({b}), bool_and({a} = {b}) FROM (SELECT DISTINCT text[:8] AS day FROM ({texts}))"
    largest_first, largest_second, alike = database.execute(query).fetchall()[0]
    if largest_first > 12 or largest_second > 12 or alike:
        return "%m/%d" if largest_second > 12 else "%d/%m"
    raise InputError(f"{name}: the date in {first!r} could be day first or month first: write dates as YYYY-MM-DD")
