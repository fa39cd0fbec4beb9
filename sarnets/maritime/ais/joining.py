"""Many small files of one layout as one. A query costs about 25 ms to plan, however few rows it reads."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sarnets.maritime.ais import columns, nmea, sql

FROM_FILES = 20
"""Fewer files than this are read one by one, so that a message names the very file."""
SMALL_BYTES = 2**21
_JOINED_BYTES = 2**26
_NMEA = b"NMEA"


def groups(paths: Iterable[Path]) -> Iterator[tuple[Path, ...]]:
    """Runs of small files, short enough that a scene need not read much of other times, and each large file alone."""
    run: list[Path] = []
    total = 0
    for path in paths:
        size = path.stat().st_size
        if size > SMALL_BYTES or path.suffix.lower() == ".zip":
            yield (path,)
            continue
        run.append(path)
        if (total := total + size) > _JOINED_BYTES:
            yield tuple(run)
            run, total = [], 0
    yield from [tuple(run)] if len(run) >= FROM_FILES else ((path,) for path in run)


def joined(files: Iterable[Path], folder: Path, named: Mapping[str, str]) -> Iterator[tuple[Path, list[Path]]]:
    """Files to read, each with those that it stands for. Tables with one header are joined, and so are NMEA logs."""
    found: dict[bytes, tuple[Path, list[Path]]] = {}
    for file in files:
        is_small_text = file.stat().st_size <= SMALL_BYTES and file.suffix.lower() not in sql.COMPRESSIONS
        lines = file.read_bytes().splitlines() if is_small_text else []
        if not (lines and (layout := _layout(lines[0], named))):
            yield file, [file]
            continue
        whole, parts = found.setdefault(layout, (folder / f"joined-{len(found)}", []))
        with whole.open("ab") as stream:
            stream.write(b"\n".join([*lines[bool(parts) and layout != _NMEA :], b""]))
        parts.append(file)
    for whole, parts in found.values():
        yield whole, parts
        whole.unlink()


def _layout(first_line: bytes, named: Mapping[str, str]) -> bytes | None:
    """What files must share to be joined. None for JSON, for a title above the header, and for all else."""
    text = first_line.decode("utf-8-sig", errors="replace")
    if text.lstrip().startswith(("{", "[", "PAR1")):
        return None
    if not columns.lacking(columns.find(re.split("[,;\t|]", text), named)):
        return first_line if not any(heading.isdecimal() for heading in named.values()) else None
    return _NMEA if nmea.SENTENCE.search(text) else None
