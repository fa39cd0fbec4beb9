"""The limits on what is unpacked from a zip."""

import zipfile
from collections.abc import Sequence

from sarnets.errors import InputError

MAX_UNPACKED_BYTES = 32 * 2**30
"""The largest Sentinel-1 measurement files, and a day of a nation's AIS, have about 3 GB."""


def check(members: Sequence[zipfile.ZipInfo], name: object) -> None:
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError(f"{name}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB")
    # Python unpacks these with no bound on memory, however little is asked for, and GDAL not at all.
    if any(member.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA) for member in members):
        raise InputError(f"{name}: is packed with bzip2 or LZMA: unpack it first")
