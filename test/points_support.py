"""What the tests of sample points share."""

import numpy as np
from shapely import Point
from support import lon_lat

from acres_ros.logs.drive import Drive
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.task import arguments_for
from acres_ros.runtime.topics import TRUTH

# On the small farm, in the metres of its file
PLACES = {"north": (-40, 30), "7": (-30, -25), "<b>east</b>": (40, -30)}


def degrees(x_m, y_m):
    return lon_lat(Point(x_m, y_m)).coords[0]


def write_points(path, places, dwell_s=3):
    rows = (f"{name},{degrees(*place)[1]:.9f},{degrees(*place)[0]:.9f},{dwell_s}" for name, place in places.items())
    path.write_text("\n".join(["name,latitude,longitude,dwell_s", *rows]))
    return path


def on_map(farm, x_m, y_m):
    return np.array(farm.datum.to_wgs84().transform(*degrees(x_m, y_m), direction="INVERSE"))


def mission_of(farm, **given):
    return resolve(
        arguments_for("scouting", {"farm": str(farm), **{name: str(value) for name, value in given.items()}})
    )


def driven(mission):
    """The result, and the place and speed at each step."""
    track = []
    result = Drive(mission).run(lambda block: track.append(block.columns(TRUTH, ("x_m", "y_m", "speed_mps"))[1:]))
    return result, np.hstack(track).T
