"""A Web Soil Survey (SSURGO) export keeps its map units in a shapefile and their drainage in a table."""

import csv
from pathlib import Path

from acres_ros.farm.readers.layer import Layer

_TABLE, _MAP_UNITS = "muaggatt.txt", "soilmu_a"
_OTHER_LAYERS = ("aoi_a", "soilsa_a", "soilmu_l", "soilmu_p", "soilsf_")


def with_drainage(layers: list[Layer], files: list[Path]) -> list[Layer]:
    if not any(layer.name.lower().startswith(_MAP_UNITS) for layer in layers):
        return layers
    drainage = {}
    for table in (path for path in files if path.name.lower() == _TABLE):
        # The table has no header. The key is last, and the dominant drainage class is the first cell that names one.
        for row in filter(None, csv.reader(table.read_text(encoding="latin-1").splitlines(), delimiter="|")):
            drainage[row[-1]] = next((cell for cell in row[2:] if cell.endswith(" drained")), "")
    kept = [layer for layer in layers if not layer.name.lower().startswith(_OTHER_LAYERS)]
    for layer in kept:
        if layer.name.lower().startswith(_MAP_UNITS):
            layer.notes.append("it is a soil survey, so only its map unit polygons are read")
            for values in layer.properties:
                values.update(
                    kind="soil", drclassdcd=drainage.get(values.get("mukey", ""), values.get("drclassdcd", ""))
                )
    return kept
