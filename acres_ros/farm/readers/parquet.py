"""GeoParquet, which the GDAL of pyogrio's wheels does not read."""

import json
from pathlib import Path

import shapely

from acres_ros.core.errors import BadInput
from acres_ros.core.plugins import install_command
from acres_ros.farm.readers.layer import WGS84, Layer, Part, layer_of


def read_parquet(path: Path, part: Part) -> list[Layer]:
    try:
        import pyarrow.dataset
    except ImportError as error:
        raise BadInput(f"GeoParquet needs an extra: {install_command('parquet')}") from error
    try:
        data = pyarrow.dataset.dataset(path, format="parquet")
        table = data.head(part.at_most) if part.at_most else data.to_table()
    except pyarrow.ArrowException as error:
        raise BadInput(f"it is cut short or damaged ({error})") from error
    if b"geo" not in (data.schema.metadata or {}):
        raise BadInput("it is Parquet with no `geo` metadata, so not GeoParquet.")
    geo = json.loads(data.schema.metadata[b"geo"])
    column = geo["columns"][geo["primary_column"]]
    if column["encoding"] != "WKB":
        raise BadInput(f"its geometry has the encoding {column['encoding']}. Save it with WKB.")
    shapes = shapely.force_2d(shapely.from_wkb(table[geo["primary_column"]].to_pylist(), on_invalid="fix"))
    values = table.drop_columns(list(geo["columns"])).to_pylist() or [{}] * len(shapes)
    return [layer_of(path.stem, column.get("crs", WGS84), zip(shapes, values, strict=True))]
