"""Ground with a known height at every place, and rasters of it as users have them."""

import math
from dataclasses import replace

import numpy as np
import rasterio
from pyproj import Transformer
from support import plain

from acres_ros.farm.terrain import nodes_over, terrain_over

LOCAL = "+proj=tmerc +lon_0=11 +lat_0=48 +datum=WGS84"  # The metres of `support.lon_lat`


def incline(east_deg=0.0, north_deg=0.0):
    """A plane that rises so steeply to the east and to the north."""
    return lambda x_m, y_m: x_m * math.tan(math.radians(east_deg)) + y_m * math.tan(math.radians(north_deg))


def knoll(x_m, y_m, radius_m, steepest_deg):
    """A Gaussian, which is steepest at its radius."""
    height_m = radius_m * math.tan(math.radians(steepest_deg)) * math.sqrt(math.e)
    return lambda x, y: height_m * np.exp(-((x - x_m) ** 2 + (y - y_m) ** 2) / radius_m**2 / 2)


def on_hills(height, farm=None, cell_m=2.0):
    farm = farm or plain()
    terrain = terrain_over(farm.frame, cell_m, height(*nodes_over(farm.frame, cell_m)))
    return replace(farm, ground=farm.ground._replace(terrain=terrain))


def write_raster(path, height, crs="EPSG:32632", cell=4.0, bounds_m=(-160, -140, 160, 140), named=True, **profile):
    """`cell` is in the system's unit. `height` takes local metres, and NaN is a void."""
    to_local = Transformer.from_crs(crs, LOCAL, always_xy=True)
    west, south, east, north = to_local.transform_bounds(*bounds_m, direction="INVERSE")
    west, north = math.floor(west / cell) * cell, math.ceil(north / cell) * cell
    middles = np.meshgrid(np.arange(west + cell / 2, east, cell), np.arange(north - cell / 2, south, -cell))
    values = np.nan_to_num(height(*to_local.transform(*middles)), nan=-9999)
    usual = {"driver": "GTiff", "dtype": "float32", "nodata": -9999, "count": 1, "crs": crs if named else None}
    profile, transform = usual | profile, rasterio.Affine(cell, 0, west, 0, -cell, north)
    with rasterio.open(path, "w", height=len(values), width=values.shape[1], transform=transform, **profile) as raster:
        raster.write(np.array([values] * profile["count"]).astype(profile["dtype"]))
    return path
