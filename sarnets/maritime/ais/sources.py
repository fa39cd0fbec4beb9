"""A scene's reports from whatever the user gave: files, folders and data frames."""

import functools
import itertools
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sarnets.core.errors import InputError, MissingFileError
from sarnets.maritime.ais import columns, files, joining, reports, sql, tables, values
from sarnets.maritime.ais.reports import Reports, Unreadable, Vicinity

_FEW_ROWS, _FEW_SHARE = 10, 0.05
"""More unreadable rows than both of these mean that we misread the file."""

_turn = threading.Lock()
"""DuckDB uses every core for one scene, so scenes that take turns lose no time, and need the memory only once."""


def read(ais: Any, named: Mapping[str, str] | None, vicinity: Vicinity) -> tuple[Reports, Unreadable]:
    """The reports in a vicinity. Sources of another period or region are an error that says what they do cover."""
    given = list(ais) if isinstance(ais, list | tuple) else [ais]
    named = columns.checked(named)
    name = ", ".join(str(source) if _is_path(source) else "the AIS data frame" for source in given[:3])
    name += f" and {len(given) - 3} more" * (len(given) > 3)
    extents: list[reports.Extent] = []
    headings: list[Sequence[str]] = []
    with _turn, sql.blaming(name), sql.connect() as database:
        reports.start(database)
        for frame in itertools.filterfalse(_is_path, given):
            table = tables.of_frame(database, frame, named, name)
            extents.append(reports.keep(database, values.rows(database, table, name), vicinity))
            headings.append(table.headings)
        is_named = _paths([Path(source) for source in given if _is_path(source)])
        in_folders = joining.groups(path for path in is_named if not is_named[path])
        for paths in [*in_folders, *((path,) for path in is_named if is_named[path])]:
            file = _remembered(paths, tuple(named.items()))
            try:
                with sql.blaming(paths[0]):
                    file.keep(database, vicinity)
            except columns.NotAisError:
                if is_named[paths[0]]:
                    raise
                continue
            extents += file.extents
            headings += file.headings
        found, unreadable = reports.gather(database, vicinity)

    if not extents:
        raise InputError(f"{name}: holds no file of AIS: if it does, name the columns with --ais-column ROLE=NAME")
    for role, heading in named.items():
        if all(columns.position(some, heading) is None for some in headings):
            raise InputError(f"{name}: has no column {heading!r}, which was given for {role}")
    rows = sum(extent.rows for extent in extents if extent.may_serve(vicinity))
    are_many = unreadable.rows > min(max(_FEW_ROWS, _FEW_SHARE * rows), rows / 2)
    if are_many or (len(unreadable.lonlat) and not len(found.mmsi)):
        raise InputError(
            f"{name}: {unreadable.rows:,} of {rows:,} rows cannot be read, such as one with {unreadable.example}. "
            "Write whole MMSIs, ISO 8601 times and decimal degrees"
        )
    if not (len(found.mmsi) or reports.surround(extents, vicinity)):
        raise InputError(f"{name}: {reports.why_none(extents, vicinity)}")
    return found, unreadable


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


@functools.lru_cache(maxsize=files.MAX_FILES)
def _remembered(paths: tuple[Path, ...], named: tuple[tuple[str, str], ...]) -> files.AisFile:
    return files.AisFile(paths, dict(named))


def _paths(given: Sequence[Path]) -> dict[Path, bool]:
    """Each file once, and whether the user named it rather than its folder."""
    paths: dict[Path, bool] = {}
    for path in given:
        if path.is_dir():
            paths = dict.fromkeys(sorted(itertools.islice(_files_in(path), files.MAX_FILES + 1)), False) | paths
        elif path.is_file():
            paths[path] = True
        else:
            raise MissingFileError(f"{path}: no such AIS file or folder")
        if len(paths) > files.MAX_FILES:
            raise InputError(f"{path}: takes the AIS past the limit of {files.MAX_FILES:,} files")
    return paths


def _files_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        found = (Path(parent, name) for name in names)
        yield from (file for file in found if files.may_be_ais(file.relative_to(folder)) and file.is_file())
