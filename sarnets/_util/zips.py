"""The limits on what is unpacked from a zip, and unpacking a large member once, with its checksum."""

import io
import struct
import threading
import zipfile
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, Any

from sarnets.core.errors import InputError, first_line

MAX_UNPACKED_BYTES = 32 * 2**30
"""The largest Sentinel-1 measurement files, and a day of a nation's AIS, have about 3 GB."""

_PIECE_BYTES = 2**20
"""Small enough to be copied on from the processor's cache, and to make a look at a header cheap."""
_START_BYTES = 2**25
"""Kept until the reader has gone past it, so that looking at the top of an image twice costs nothing."""

Opener = Callable[[], IO[bytes]]
Pieces = Generator[bytes, None, None]


def check(members: Sequence[zipfile.ZipInfo], name: object) -> None:
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError(f"{name}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB")
    # Python unpacks these with no bound on memory, however little is asked for, and GDAL not at all.
    if any(member.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA) for member in members):
        raise InputError(f"{name}: is packed with bzip2 or LZMA: unpack it first")


def pieces(open_zip: Opener, member: zipfile.ZipInfo, name: object, size: int = _PIECE_BYTES) -> Pieces:
    """A member's bytes in order. They end in an error if its length or checksum is wrong."""
    from isal import igzip_lib, isal_zlib

    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name}: has a password, or is packed in a way that is not read: unpack it first")
    inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_DEFLATE) if member.compress_type else None
    checksum, length, left = 0, 0, member.compress_size
    try:
        with open_zip() as file:
            file.seek(member.header_offset)
            file.seek(sum(struct.unpack("<26xHH", file.read(30))), io.SEEK_CUR)
            while not (inflater.eof if inflater else left == 0) and length <= member.file_size:
                piece = b""
                if not inflater or inflater.needs_input:
                    if not (piece := file.read(min(size // 2, left))):
                        break
                    left -= len(piece)
                piece = inflater.decompress(piece, size) if inflater else piece
                checksum, length = isal_zlib.crc32(piece, checksum), length + len(piece)
                yield piece
        if (checksum, length) != (member.CRC, member.file_size):
            raise EOFError("its checksum is wrong")
    except (igzip_lib.IsalError, struct.error, EOFError) as error:  # type: ignore[misc]
        raise InputError(f"{name}: is damaged, as after a broken download: {first_line(error)}") from error


class Unpacked(io.RawIOBase):
    """A member as a file that is cheap to read onwards. To go back by more than a piece is to unpack it again."""

    def __init__(self, open_zip: Opener, member: zipfile.ZipInfo, name: object) -> None:
        self.arguments, self.position = (open_zip, member, name), 0
        self._restart()

    def _restart(self) -> None:
        self.source = pieces(*self.arguments)
        self.kept: deque[tuple[int, memoryview]] = deque()
        self.end = 0

    def _advance(self) -> bool:
        if (piece := next(self.source, None)) is None:
            return False
        self.kept.append((self.end, memoryview(piece)))
        while self.end > _START_BYTES and self.end - self.kept[1][0] > _PIECE_BYTES:
            self.kept.popleft()
        self.end += len(piece)
        return True

    def readinto(self, buffer: Any) -> int:
        out, filled = memoryview(buffer).cast("B"), 0
        if self.kept and self.position < self.kept[0][0]:
            self.source.close()
            self._restart()
        while filled < len(out) and (self.position < self.end or self._advance()):
            for start, piece in self.kept:
                if start <= self.position < start + len(piece):
                    part = piece[self.position - start :][: len(out) - filled]
                    out[filled : filled + len(part)] = part
                    filled, self.position = filled + len(part), self.position + len(part)
        return filled

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.arguments[1].file_size)[whence]
        return self.position

    def finish(self) -> None:
        """Unpack the rest, which tests the checksum."""
        while self._advance():
            pass

    def close(self) -> None:
        self.source.close()
        self.kept.clear()
        super().close()


@contextmanager
def checked(open_zip: Opener, member: zipfile.ZipInfo, name: object) -> Iterator[None]:
    """Test a member's checksum while GDAL reads it. GDAL does not, and unpacks a damaged download to noise."""
    given_up = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        unpacking = pool.submit(lambda: any(given_up.is_set() for _ in pieces(open_zip, member, name)))
        try:
            yield
            unpacking.result()
        finally:
            given_up.set()
