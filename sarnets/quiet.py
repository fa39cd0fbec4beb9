"""Keeping the logs of native libraries from the user."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.RLock()


@contextmanager
def native_logs_hidden() -> Iterator[bytearray]:
    """Keep what is written to standard error meanwhile, which LiteRT and libpng have no switch for.

    Its start is in the yielded array once the block ends.
    """
    logs = bytearray()
    with _lock, tempfile.TemporaryFile() as file:
        sys.stderr.flush()
        real = os.dup(2)
        os.dup2(file.fileno(), 2)
        try:
            yield logs
        finally:
            sys.stderr.flush()
            os.dup2(real, 2)
            os.close(real)
            file.seek(0)
            logs += file.read(4096)
