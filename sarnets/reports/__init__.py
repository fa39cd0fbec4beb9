"""One file for each way to show `Detections`."""

FORMATS = {"geojson": "geojson", "csv": "csv", "json": "coco", "png": "png", "html": "html"}
"""Each suffix, and the module whose `encode(ships)` gives the file's bytes. One that draws sets `MAX_SCENES`."""
