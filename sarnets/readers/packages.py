"""The files of a product: in a folder, a zip or a tar, on this machine or at an address."""

import io
import json
import zipfile
from abc import ABC, abstractmethod
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, Any
from xml.etree.ElementTree import Element

from sarnets._util import xmlfiles, zips
from sarnets.core.errors import InputError, first_line
from sarnets.readers.addresses import Address
from sarnets.readers.rasters import Band, Raster

if TYPE_CHECKING:
    from sarnets.readers.gdal import FileRaster

SENTINEL1_MARKS = ("manifest.safe", "productinfo.json")
"""The files, in lower case, that make their folder a product. RCM has the first too."""
TAR_SUFFIXES = (".tar.gz", ".tgz", ".tar")
MAX_MEMBERS = 10_000

_INNER_FOLDERS = ("annotation", "measurement", "imagery", "metadata", "imagedata")
_KEPT_SUFFIXES = (".xml", ".rpc", ".rpb", ".json")

Member = PurePosixPath


def product_of(path: Any) -> Any:
    """The folder that a file marks as a product, or else the path itself."""
    return path.parent if path.name.lower() in SENTINEL1_MARKS else path


def package_at(path: Path | Address) -> "Package | None":
    """None for a single file."""
    path = product_of(path)
    if isinstance(path, Address):
        if path.suffix.lower() == ".safe" or path.parts.path.endswith("/"):
            return RemoteFolder(path)
    elif path.is_dir():
        return Folder(path)
    elif path.name.lower().endswith(TAR_SUFFIXES):
        return Tar(path)
    return Zip(path) if path.suffix.lower() == ".zip" else None


class Package(ABC):
    """Nothing outside it can be reached through this. It holds no open file."""

    def __init__(self, root: Path | Address, sizes: dict[str, int]) -> None:
        self.root = root
        self.sizes = {
            Member(name): size
            for name, size in sorted(sizes.items())
            if not any(part.startswith((".", "__MACOSX")) for part in Member(name).parts)
        }

    def find(self, pattern: str) -> list[Member]:
        """The files whose path ends as the lower-case glob pattern says, in any letter case."""
        return [member for member in self.sizes if Member(str(member).lower()).match(pattern)]

    def name(self, member: Member) -> str:
        return f"{str(self.root).rstrip('/')}/{member}"

    @abstractmethod
    def _location(self, member: Member) -> str:
        """Where GDAL finds a file."""

    @abstractmethod
    def open(self, member: Member) -> IO[bytes]: ...

    def image(self, member: Member, band: Band = None, threads: int = 1) -> "FileRaster":
        """Opened by GDAL, which can also say where it lies."""
        from sarnets.readers.gdal import FileRaster  # Only here, so that chips are read without rasterio.

        return FileRaster(self._location(self._filled(member)), self.name(member), band, threads, sidecars=False)

    def raster(self, member: Member, band: Band = None, threads: int = 1, shape: Any = None) -> Raster:
        """For its pixels alone. `shape` is what the product's metadata says."""
        return self.image(member, band, threads)

    def _filled(self, member: Member) -> Member:
        if not self.sizes[member]:
            raise InputError(f"{self.name(member)}: is empty, as after a broken download")
        return member

    def read(self, member: Member) -> bytes:
        """A metadata file, or enough of it to see that it is past the limit."""
        with self.open(self._filled(member)) as file:
            return file.read(min(self.sizes[member], xmlfiles.MAX_XML_BYTES) + 1)

    def xml(self, member: Member) -> Element:
        return xmlfiles.parse(self.read(member), self.name(member))

    def json(self, member: Member) -> Any:
        return parse_json(self.read(member), self.name(member))


def parse_json(data: bytes, name: object) -> Any:
    if len(data) > xmlfiles.MAX_XML_BYTES:
        raise InputError(f"{name}: JSON of more than {xmlfiles.MAX_XML_BYTES >> 20} MB is refused")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        # Not chained: the error holds the document, which may hold signed addresses.
        raise InputError(f"{name}: is not valid JSON, or is cut short: {first_line(error)}") from None


class Folder(Package):
    def __init__(self, root: Path, depth: int = 2) -> None:
        found = (path for level in range(depth) for path in root.glob("*" + "/*" * level) if path.is_file())
        super().__init__(root, {path.relative_to(root).as_posix(): path.stat().st_size for path in found})
        self.resolved = root.resolve()

    def _location(self, member: Member) -> str:
        path = (self.resolved / member).resolve()
        if not path.is_relative_to(self.resolved):
            raise InputError(f"{self.name(member)}: is a link to a file outside the product")
        return str(path)

    def open(self, member: Member) -> IO[bytes]:
        return Path(self._location(member)).open("rb")


class RemoteFolder(Package):
    def __init__(self, root: Address) -> None:
        from sarnets.readers import remote

        names = [name.rstrip("/") for name in remote.names_in(root)]
        inner = (name for name in names if name.lower() in _INNER_FOLDERS)
        names += [f"{folder}/{name}" for folder in list(inner) for name in remote.names_in(root / folder)]
        if not names:
            raise InputError(f"{root}: cannot be listed: check the address and credentials, or name one of its images")
        super().__init__(root, dict.fromkeys(names, xmlfiles.MAX_XML_BYTES))
        self.address = root

    def _location(self, member: Member) -> str:
        return (self.address / member).location()

    def open(self, member: Member) -> IO[bytes]:
        return (self.address / member).open()


class Zip(Package):
    def __init__(self, root: Path | Address) -> None:
        self.resolved = root.resolve() if isinstance(root, Path) else root
        self.layouts: dict[Member, Any] = {}
        self.open_zip: Any = partial(self.resolved.open, "rb")
        try:
            with self.open_zip() as file, zipfile.ZipFile(file) as archive:
                self.packed = {Member(item.filename): item for item in archive.infolist() if not item.is_dir()}
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"{root}: is not a whole zip file, as after a broken download: {error}") from error
        super().__init__(root, {str(member): item.file_size for member, item in self.packed.items()})

    def _item(self, member: Member) -> zipfile.ZipInfo:
        zips.check([self.packed[member]], self.name(member))
        return self.packed[self._filled(member)]

    def _location(self, member: Member) -> str:
        outer = self.resolved.location() if isinstance(self.resolved, Address) else self.resolved
        return f"/vsizip/{{{outer}}}/{Member(self._item(member).filename)}"

    def open(self, member: Member) -> Any:
        return zips.Unpacked(self.open_zip, self._item(member), self.name(member))

    def image(self, member: Member, band: Band = None, threads: int = 1) -> "FileRaster":
        raster = super().image(member, band, threads)
        raster.checked = partial(zips.checked, self.open_zip, self.packed[member], self.name(member))
        raster.is_sequential = bool(self.packed[member].compress_type)
        return raster

    def raster(self, member: Member, band: Band = None, threads: int = 1, shape: Any = None) -> Raster:
        from sarnets.readers import zipped

        if member not in self.layouts:
            with self.open(member) as file:
                self.layouts[member] = zipped.layout_of(file, shape)
        if band is None and (layout := self.layouts[member]):
            return zipped.ZippedRaster(self.open(member), layout, self.name(member))
        return self.image(member, band, threads)


class Tar(Package):
    """Has no index, so it is read through once, which tests its checksum, and its metadata is kept."""

    def __init__(self, root: Path) -> None:
        import tarfile

        self.resolved, self.offsets, self.kept, sizes = root.resolve(), {}, dict[Member, bytes](), {}
        with root.open("rb") as start:
            self.is_gzip = start.read(2) == b"\x1f\x8b"
        try:
            with self._stream() as file, tarfile.open(fileobj=_Bounded(file), mode="r:") as archive:  # type: ignore[call-overload]
                for count, item in enumerate(archive):
                    if count >= MAX_MEMBERS or item.offset_data + item.size > zips.MAX_UNPACKED_BYTES:
                        limits = f"{zips.MAX_UNPACKED_BYTES >> 30} GB or {MAX_MEMBERS:,} files"
                        raise InputError(f"{root}: unpacks to more than the limit of {limits}")
                    if item.isreg() and not item.issparse():
                        member, room = Member(item.name), xmlfiles.MAX_XML_BYTES - sum(map(len, self.kept.values()))
                        sizes[item.name], self.offsets[member] = item.size, item.offset_data
                        if member.suffix.lower() in _KEPT_SUFFIXES and item.size < room:
                            file.seek(item.offset_data)
                            self.kept[member] = file.read(item.size)
                file.read(2**24)  # Past the padding, to the checksum.
        except InputError:
            raise
        except Exception as error:  # tarfile passes on the decompressor's own errors.
            raise InputError(f"{root}: is not a whole tar file, as after a broken download: {error}") from error
        super().__init__(root, sizes)

    def _stream(self) -> Any:
        from isal import igzip

        return igzip.open(self.resolved) if self.is_gzip else self.resolved.open("rb")

    def _location(self, member: Member) -> str:
        return f"/vsisubfile/{self.offsets[member]}_{self.sizes[member]},{'/vsigzip/' * self.is_gzip}{self.resolved}"

    def open(self, member: Member) -> IO[bytes]:
        if member not in self.kept:
            raise InputError(f"{self.name(member)}: is not read from within a tar: unpack it first")
        return io.BytesIO(self.kept[member])

    def image(self, member: Member, band: Band = None, threads: int = 1) -> "FileRaster":
        raster = super().image(member, band, threads)
        raster.is_sequential = self.is_gzip
        return raster


class _Bounded:
    """tarfile reads a long name whole, however long its header says that it is."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.seek, self.tell = file, file.seek, file.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 2**16:
            raise OSError("a header is too long")
        return self.file.read(size)
