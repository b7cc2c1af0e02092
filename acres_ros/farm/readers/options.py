"""What a user can say about source files, as the flags of `acres farm build` say it."""

import math
from typing import NamedTuple

from pyproj import CRS
from pyproj.exceptions import CRSError

from acres_ros.core.errors import BadInput

LAT_LON = "latlon"  # As a value of --crs: WGS84, with the latitude first


class ReadOptions(NamedTuple):
    home: tuple[float, ...] = ()  # Longitude, latitude and perhaps a compass heading
    around: tuple[float, ...] = ()  # Longitude, latitude and a radius
    crs: str = ""
    name_column: str = ""
    crop_column: str = ""
    heights: str = ""  # The unit of elevation


def parse_place(flag: str, text: str, form: str, counts: tuple[int, ...]) -> tuple[float, ...]:
    try:
        numbers = tuple(float(part) for part in text.split(",")) if text else ()
    except ValueError:
        numbers = (math.nan,)
    if text and (len(numbers) not in counts or not all(map(math.isfinite, numbers))):
        raise BadInput(f"{flag} takes {form}, with decimal points, not {text!r}.")
    if text and (abs(numbers[0]) > 180 or abs(numbers[1]) > 90):
        raise BadInput(f"{flag} takes {form}: the longitude first, within 180 degrees, then the latitude, within 90.")
    return numbers


def parse_options(
    home: str, around: str, crs: str, name_column: str, crop_column: str, heights: str = ""
) -> ReadOptions:
    circle = parse_place("--around", around, "LON,LAT,RADIUS_M", (3,))
    if circle and not 0 < circle[2] < 1e6:
        raise BadInput(f"--around needs a radius above 0 m and under 1,000 km, not {circle[2]:g} m.")
    try:
        if crs and crs.lower() != LAT_LON and not (CRS(crs).is_projected or CRS(crs).is_geographic):
            raise CRSError(crs)
    except CRSError:
        raise BadInput(f"--crs takes a coordinate system such as EPSG:25832, or {LAT_LON}, not {crs!r}.") from None
    spot = parse_place("--home", home, "LON,LAT or LON,LAT,HEADING_DEG", (2, 3))
    return ReadOptions(spot, circle, crs, name_column, crop_column, heights)
