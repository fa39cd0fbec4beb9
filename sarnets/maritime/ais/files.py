"""One file of AIS, of any format, and what is remembered of it from scene to scene."""

import functools
import gzip
import re
import shutil
import tempfile
import weakref
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import duckdb

from sarnets._util import zips
from sarnets.core.errors import InputError
from sarnets.maritime.ais import columns, joining, nmea, reports, sql, tables, values
from sarnets.maritime.ais.reports import Extent, Vicinity
from sarnets.maritime.ais.sql import Database

SUFFIXES = ".csv .tsv .txt .nmea .nm4 .ais .log .json .jsonl .ndjson .parquet .geoparquet .pq .gz .zst .zip".split()  # noqa: SIM905
"""Of the files that are looked at in a folder or a zip, beside those with no suffix. Their content gives the format."""
MAX_FILES = 10_000
MAX_PARSED_BYTES = 4 * 2**30
"""Of temporary disk. A day of a nation's AIS takes about 0.2 GB."""


def may_be_ais(path: PurePosixPath | Path) -> bool:
    """`path` is relative to its folder or zip."""
    is_hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
    return not is_hidden and path.suffix.lower() in ("", *SUFFIXES)


class _Scratch:
    """A temporary folder, which is made when it is first needed and lasts as long as this does."""

    def __init__(self) -> None:
        self.parsed: list[Path] = []
        """Parquet files of `values.rows`."""

    @functools.cached_property
    def folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="sarnets-ais-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    @functools.cached_property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.parsed)


_parsed: OrderedDict["AisFile", _Scratch] = OrderedDict()
"""From the least lately used."""


class AisFile:
    """One pass over a file serves a scene, and shows which other scenes the file cannot serve.

    When a second scene needs it, or at once for what is slow to decode, its rows are kept parsed, on disk.
    A group of small files counts as one.
    """

    def __init__(self, paths: Sequence[Path], named: Mapping[str, str]) -> None:
        self.paths, self.named = paths, named
        self.version: Sequence[tuple[int, ...]] | None = None
        self.extents: list[Extent] = []
        self.headings: list[Sequence[str]] = []
        self.has_served = False

    def keep(self, database: Database, vicinity: Vicinity) -> None:
        """Add a scene's share of the file to the reports that `database` keeps."""
        version = [(now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns) for now in map(Path.stat, self.paths)]
        if version != self.version:
            self.version, self.has_served = None, False
            _parsed.pop(self, None)
        elif not self.may_serve(vicinity):
            return
        if self in _parsed and all(file.exists() for file in _parsed[self].parsed):
            _parsed.move_to_end(self)
            for file in _parsed[self].parsed:
                reports.keep(database, f"FROM read_parquet({sql.location(file)})", vicinity)
            return
        reading = _Reading(database, vicinity, self.paths, self.named, stores=self.has_served)
        reading.run()
        self.version, self.extents, self.headings = version, reading.extents, reading.headings
        self.has_served |= self.may_serve(vicinity)
        if len(reading.scratch.parsed) == len(reading.extents):
            _parsed[self] = reading.scratch
            while len(_parsed) > 1 and sum(scratch.size for scratch in _parsed.values()) > MAX_PARSED_BYTES:
                _parsed.popitem(last=False)

    def may_serve(self, vicinity: Vicinity) -> bool:
        return any(extent.may_serve(vicinity) for extent in self.extents)


@dataclass
class _Reading:
    """One pass over a file, or over the files of a zip or a group."""

    database: Database
    vicinity: Vicinity
    paths: Sequence[Path]
    named: Mapping[str, str]
    stores: bool
    """Whether to keep the rows parsed."""
    scratch: _Scratch = field(default_factory=_Scratch)
    extents: list[Extent] = field(default_factory=list)
    headings: list[Sequence[str]] = field(default_factory=list)
    name: str = ""
    """Of what is being read, for messages."""

    def run(self) -> None:
        refusal = columns.NotAisError(f"{self.paths[0]}: holds no file of AIS")
        for file, name in self._files():
            self.name = name
            try:
                with sql.blaming(name):
                    self._any_bytes(file)
            except columns.NotAisError as error:  # A zip may hold a README too.
                refusal = error
        if not self.extents:
            raise refusal

    def _files(self) -> Iterator[tuple[Path, str]]:
        """Each file to read, and its name."""
        first = self.paths[0]
        if first.suffix.lower() == ".zip":
            for file, _ in joining.joined(self._unpacked(first), self.scratch.folder, self.named):
                yield file, str(first)
        elif len(self.paths) > 1:
            for file, parts in joining.joined(self.paths, self.scratch.folder, self.named):
                yield file, f"{parts[0]}" + f" and {len(parts) - 1:,} more like it" * (len(parts) > 1)
        else:
            yield first, str(first)

    def _unpacked(self, path: Path) -> Iterator[Path]:
        """One member at a time."""
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if not m.filename.lower().endswith(("/", ".zip"))]
        members = [member for member in members if may_be_ais(PurePosixPath(member.filename))]
        if len(members) > MAX_FILES:
            raise InputError(f"{path}: holds more than the limit of {MAX_FILES:,} files")
        zips.check(members, path)
        for member in members:
            file = self.scratch.folder / f"member{PurePosixPath(member.filename).suffix}"
            with file.open("wb") as plain:
                plain.writelines(zips.pieces(lambda: path.open("rb"), member, path))
            yield file
            file.unlink()

    def _any_bytes(self, file: Path) -> None:
        """A few bytes that are not UTF-8, as in a name from an older program, stop DuckDB but cost us no report."""
        try:
            self._any_format(file)
        except duckdb.InvalidInputException as error:
            if not sql.is_not_text(error) or file.suffix.lower() == ".zst":
                raise
            opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
            with opener(file, "rt", encoding="utf-8", errors="replace") as text:
                if "\0" in (start := text.read(4)):
                    raise
                with (mended := self.scratch.folder / "mended").open("w", encoding="utf-8") as copy:
                    copy.write(start)
                    shutil.copyfileobj(text, copy)
            self._any_format(mended)
            mended.unlink()

    def _any_format(self, file: Path) -> None:
        with file.open("rb") as stream:
            start = stream.read(4)
        if not start:
            raise columns.NotAisError(f"{self.name}: is empty")
        if start == b"PAR1":
            self._keep(tables.of_parquet(self.database, file, self.named, self.name), stores=False)
            return
        head = self.database.execute(f"FROM {sql.read_lines(file, ', ignore_errors=true')} LIMIT 50").fetchall()
        lines = [line.strip() for (line,) in head if line and line.strip()]
        is_array = bool(re.match(r"\[\s*\{", "".join(lines)))
        if is_array or any(line.startswith("{") for line in lines[:2]):
            self._keep(tables.of_json(self.database, file, is_array, self.named, self.name), self.stores)
        elif any(map(nmea.SENTENCE.search, lines)) and "mmsi" not in lines[0].lower():
            self._nmea(file)
        else:
            self._csv(file)

    def _nmea(self, file: Path) -> None:
        """Decoding is slow, so a log of another time is left alone, and any other is decoded only once."""
        if (extent := nmea.extent(self.database, file)).may_serve(self.vicinity):
            nmea.write_csv(self.database, file, decoded := self.scratch.folder / "decoded.csv", self.name)
            self._keep(tables.of_csv(self.database, decoded, '"', {}, self.name), stores=True)
            decoded.unlink()
        else:
            self.extents.append(extent)

    def _csv(self, file: Path) -> None:
        try:
            self._keep(tables.of_csv(self.database, file, '"', self.named, self.name), self.stores)
        except duckdb.Error as error:
            if not re.search("(?i)quoted new lines|within quotes|unterminated quote|maximum line size", str(error)):
                raise
            # Ships' names and destinations hold stray quotes, and one of those would swallow the rows after it.
            self._keep(tables.of_csv(self.database, file, "", self.named, self.name), self.stores)

    def _keep(self, table: tables.Table, stores: bool) -> None:
        rows = values.rows(self.database, table, self.name)
        if stores:
            file = self.scratch.folder / f"{len(self.extents)}.parquet"
            self.database.sql(rows).write_parquet(str(file))
            self.scratch.parsed.append(file)
            rows = f"FROM read_parquet({sql.location(file)})"
        self.extents.append(reports.keep(self.database, rows, self.vicinity))
        self.headings.append(table.headings)
