"""Many scenes: one after another or on a Dask cluster, into one table or a folder of results."""

from sarnets.batch.archive import detect_archive
from sarnets.batch.jobs import Job, detect_each

__all__ = ["Job", "detect_archive", "detect_each"]
