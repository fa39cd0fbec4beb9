"""Raw AIS sentences, each with the time at which it was received, as a table."""

import csv
import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sarnets.core.errors import InputError
from sarnets.maritime.ais import positions, sql
from sarnets.maritime.ais.reports import STATIC_WITHIN_S, Extent
from sarnets.maritime.ais.sql import Database

SENTENCE = re.compile(r"[!$][A-Z]{2}VD[MO],([1-9]),([1-9]),(\d?),(\w?),([^,*]*),\d\*[0-9A-Fa-f]{2}")

_FIELDS = {
    "mmsi": "mmsi",
    "lat": "lat",
    "lon": "lon",
    "sog": "speed",
    "cog": "course",
    "heading": "heading",
    "status": "status",
    "shipname": "shipname",
    "shiptype": "ship_type",
    "to_bow": "to_bow",
    "to_stern": "to_stern",
    "msg_type": "msg_type",
    "virtual": "virtual_aid",
}
"""Our headings, and pyais's names."""
_BITS = {"1": 137, "2": 137, "3": 137, "5": 270, "B": 133, "C": 301, "E": 270, "H": 160, "K": 94}
"""The messages of ships and aids to navigation by their first character, and how long each is to our last field."""
_RECEIVED = r"[\\,]c:(\d+)"
_TRAILING = r",\d\*\w\w.*?[,; \t](\d{10}(?:\.\d+|\d{3})?)\b"
_TIME = rf"""coalesce(
    nullif(regexp_extract(c0, '{_RECEIVED}', 1), ''), nullif(regexp_extract(c0, '{_TRAILING}', 1), ''),
    nullif(regexp_replace(regexp_extract(c0, '^[^\\!$]*'), '^[\s,;:\[\]"]+|[\s,;:\[\]"]+$', '', 'g')[:40], ''), '?')"""
"""SQL for a line's time: from a tag block, else Unix time after the sentence, else whatever stands before it."""
_GROUP = re.compile(r"[\\,]g:\d+-\d+-(\d+)")
_OTHER_SENTENCE = re.compile(r"(\\[^\\]*\\)*\$(?!..VD[MO])[A-Z]{4,6},|(\\[^\\]*\\)+$|#")
_MAX_WAITING = 1000
_MAX_REMEMBERED = 2**15
"""Decoded messages. A ship's name and size come again every six minutes, letter for letter."""


def extent(database: Database, file: Path) -> Extent:
    """What a log covers, as far as its tag blocks tell without decoding."""
    tagged = f"try_cast(regexp_extract(c0, '{_RECEIVED}', 1)[:10] AS DOUBLE)"
    lines = sql.read_lines(file, ", ignore_errors=true")
    query = (
        f"SELECT count(*), count(s), min(s), max(s) FROM (SELECT {tagged} AS s FROM {lines} WHERE c0 LIKE '%VD_,_,1,%')"
    )
    ((count, timed, first, last),) = database.execute(query).fetchall()
    if timed <= 0.9 * count:
        return Extent(count)
    return Extent(count, first, last, useful_from_s=first - STATIC_WITHIN_S, useful_to_s=last + STATIC_WITHIN_S)


def write_csv(database: Database, file: Path, table: Path, name: object) -> None:
    """Decode a log. A damaged line is written as one cell, to be counted with the other unreadable rows."""
    lines = _timed_lines(file)
    timed = f"FROM {lines} WHERE time <> '?' AND regexp_matches(line, '{SENTENCE.pattern}') LIMIT 1"
    if not database.execute(timed).fetchall():
        raise InputError(
            f"{name}: its NMEA sentences have no times: record them with tag blocks, as \\c:1714541401*..\\"
        )
    database.sql(positions.rows(lines, list(_FIELDS))).write_csv(str(table), header=True)

    counting = _timed_lines(file, ", store_rejects=true, rejects_limit=100000")
    others = database.execute(f"FROM {counting} WHERE NOT {positions.IS_ONE}")
    with table.open("a", newline="", encoding="utf-8") as out:
        writer = csv.writer(out, lineterminator="\n")
        writer.writerows(decode(line for batch in iter(lambda: others.fetchmany(10_000), []) for line in batch))
        ((not_text,),) = database.execute("SELECT count(*) FROM reject_errors").fetchall()
        writer.writerows([["(bytes that are not text)"]] * not_text)
    database.execute("DROP TABLE reject_errors; DROP TABLE reject_scans")


def _timed_lines(file: Path, more: str = "") -> str:
    return f"(SELECT c0 AS line, {_TIME} AS time FROM {sql.read_lines(file, f', ignore_errors=true{more}')})"


def decode(lines: Iterable[tuple[str, str]]) -> Iterator[tuple[Any, ...]]:
    """From lines with their times, a row of `_FIELDS` and the time for each message of a ship or an aid."""
    waiting: dict[tuple, tuple[str, list[re.Match]]] = {}
    fields_of = functools.lru_cache(_MAX_REMEMBERED)(_fields)
    for line, time in lines:
        if not (sentence := SENTENCE.search(line)):
            if line.strip() and not _OTHER_SENTENCE.match(line.strip()):
                yield _damaged(line)
            continue
        count, number, sequence, channel, _ = sentence.groups()
        parts = [sentence]
        if count != "1":
            # Several receivers' parts may be interleaved, and only the first part need have a time.
            key = (count, sequence, channel, (group := _GROUP.search(line[: sentence.start()])) and group[1])
            if number != "1":
                first_time, earlier = waiting.pop(key, ("?", []))
                time, parts = time if first_time == "?" else first_time, [*earlier, sentence]
            if len(parts) != int(number):
                continue
            if number != count:
                waiting[key] = time, parts
                if len(waiting) > _MAX_WAITING:
                    del waiting[next(iter(waiting))]
                continue
        if needed_bits := _BITS.get(parts[0][5][:1]):
            is_whole = 6 * sum(len(part[5]) for part in parts) >= needed_bits
            fields = is_whole and fields_of(*(part[0] for part in parts))
            yield (*fields, time) if fields else _damaged(parts[0][0])


def _damaged(line: str) -> tuple[str]:
    return (f"NMEA {line[:80]!a}",)


def _fields(*sentences: str) -> tuple[Any, ...] | None:
    import pyais
    from pyais.exceptions import AISBaseException

    try:
        message = pyais.decode(*sentences, error_if_checksum_invalid=True)
    except (AISBaseException, ValueError):
        return None
    row = {heading: getattr(message, field, None) for heading, field in _FIELDS.items()}
    if message.msg_type == 21:
        row["shipname"] = getattr(message, "name", None)
    return tuple(int(value) if isinstance(value, int) else value for value in row.values())
