"""Writing files so that a failure or a kill never leaves half of one."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sarnets.errors import OutputError, SarnetsError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft path of the same name, which takes the place of `path` only if the block succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".sarnets-draft-", dir=path.parent) as folder:
            draft = Path(folder) / path.name
            yield draft
            if draft.is_dir() and path.is_dir():
                shutil.move(path, Path(folder) / f"{path.name}.old")
            draft.replace(path)
    except OSError as error:
        if isinstance(error, SarnetsError):
            raise
        raise OutputError(f"{path}: cannot be written: {error.strerror or error}") from error
