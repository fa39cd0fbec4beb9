"""One file for each way to show `Detections`."""
