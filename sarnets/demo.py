"""The whole job on a simulated coast, for someone who has no SAR data at hand."""

from pathlib import Path

from sarnets.core.detections import Detections
from sarnets.detector import detect
from sarnets.simulate import products
from sarnets.simulate.scenes import Simulation

COAST = Simulation(size_wh=(1500, 1000), ships=14, length_px=(14, 36), contrast=(8, 20), land_share=0.22, seed=6)
"""Its sea has no breaking waves: in calm water, one looks just like a faint boat."""
OUTPUTS = ("ships.geojson", "ships.png", "report.html")


def run(folder: Path) -> Detections:
    """Write the scene, AIS from every ship but one, and the `OUTPUTS`."""
    scene = products.write_geotiff(COAST, folder / "simulated-scene.tif")
    ais = products.write_ais(COAST, folder / "simulated-ais.csv", silent=[0])
    ships = detect(scene, ais=ais)
    for name in OUTPUTS:
        ships.save(folder / name)
    return ships
