"""Seeded farms whose lanes were recorded by GPS: noisy, driven several times, and crossing themselves.

Each farm is written as a file, built, priced, planned and scouted. Its lanes are then compared with the lines that
were really driven. `recorded_lanes.py [COUNT [FIRST_SEED]]` exits 1 if any farm crashes.
"""

import math
import sys
import tempfile
import time
import warnings
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy
import shapely
from shapely import Geometry, LineString, box
from shapely.affinity import rotate

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.farm.builder import build_farm
from acres_ros.farm.geojson import geojson_text
from acres_ros.farm.model import Farm
from acres_ros.farm.readers.coordinates import transformed
from acres_ros.farm.readers.options import ReadOptions
from acres_ros.farm.readers.sources import read_source
from acres_ros.farm.source import Datum
from acres_ros.geometry.lines import resample
from acres_ros.routing.route import Route
from acres_ros.runtime.settings import Settings, load_settings
from acres_ros.runtime.status import Status
from acres_ros.tasks.scouting.cost_tables import measure_table
from acres_ros.tasks.scouting.planner import Plans
from acres_ros.tasks.scouting.probes import Start, episode_of

STYLES = ("once", "out and back", "four times", "two files", "over a drawn lane", "circuit", "figure of eight", "stops")
NOISES_M = (0.0, 0.1, 0.5, 0.5, 1.0, 2.0)
STEPS_M = (0.3, 1.0, 1.0, 3.0, 6.0)
ENDS = ("scouted", "planned but not completed", "refused", "crashed")
NEAR_M = 3.0  # A built lane this close to the driven line stands for it.


class Survey(NamedTuple):
    style: str
    noise_m: float
    datum: Datum
    features: list[tuple[Geometry, dict[str, Any]]]
    driven: Geometry


class Outcome(NamedTuple):
    farm: Farm
    route: Route
    status: Status  # Of the mission
    found_share: float  # Of the driven lines, with a lane near them
    length_ratio: float  # Of those lanes to the driven lines, each counted once


def _recorded(line: Floats, noise_m: float, step_m: float, stops: int, random: np.random.Generator) -> LineString:
    """Each fix has its own error, and all share a slow drift. A receiver that stands still goes on recording."""
    points = resample(line, step_m)
    repeats = np.ones(len(points), int)
    repeats[random.integers(len(points), size=stops)] = 60
    points = points.repeat(repeats, axis=0)
    drift = scipy.ndimage.gaussian_filter1d(random.normal(size=points.shape), 30 / step_m, axis=0, mode="wrap")
    drift *= min(noise_m, 1.0) / 2 / np.sqrt(np.mean(drift**2))
    return LineString(points + drift + random.normal(0, noise_m, points.shape))


def survey(seed: int) -> Survey:
    """Two or four fields with tracks between them, and on half of the farms a ditch that only the track crosses."""
    random, style = np.random.default_rng(seed), STYLES[seed % len(STYLES)]
    noise_m, step_m = float(random.choice(NOISES_M)), float(random.choice(STEPS_M))
    half_m, (wide_m, high_m) = random.uniform(4, 9), random.uniform(45, 90, 2)
    corners = list(product((1, -1), (1, -1)))[:: random.choice([1, 3])]
    fields = [box(east * half_m, north * half_m, east * wide_m, north * high_m) for east, north in corners]
    features = [(shape, {"name": f"F{number}"}) for number, shape in enumerate(fields, start=1)]
    x_m, y_m = wide_m + half_m, high_m + half_m
    if style == "circuit":
        line = np.array([(-x_m - 20, 0), (x_m, 0), (x_m, y_m), (0, y_m), (0, -y_m)])
    elif style == "figure of eight":
        line = np.array([(0, -y_m), (0, y_m), (x_m, y_m), (x_m, 0), (-x_m, 0), (-x_m, -y_m), (0, -y_m), (0, -10)])
    else:
        line = np.array([(-x_m - 20, random.uniform(-15, 15)), (-x_m, 0), (0, 0), [(x_m, 0), (0, y_m)][seed // 8 % 2]])
    back = line[::-1] + random.uniform(-1, 1, 2) * random.choice([0, 1])  # Not always in the same ruts
    trips = {
        "out and back": [np.vstack([line, back])],
        "four times": [np.vstack([line, back, line, back])],
        "two files": [line, back],
        "stops": [np.vstack([line, back])],
    }.get(style, [line])
    stops = 4 if style == "stops" else 0
    features += [(_recorded(trip, noise_m, step_m, stops, random), {"kind": "lane"}) for trip in trips]
    if style == "over a drawn lane":
        features.append((LineString(back[1:]), {"kind": "lane"}))
    if style != "figure of eight" and random.random() < 0.5:
        features.append((LineString([(-x_m - 8, -300), (-x_m - 8, 300)]), {"kind": "water"}))
    angle_deg, datum = random.uniform(0, 360), Datum(random.uniform(-170, 170), random.uniform(-50, 65))
    turned = [(rotate(shape, angle_deg, (0, 0)), values) for shape, values in features]
    return Survey(style, noise_m, datum, turned, rotate(shapely.union_all(LineString(line)), angle_deg, (0, 0)))


def build_and_plan(given: Survey, folder: Path, settings: Settings) -> Outcome:
    """A mission to all fields. Raises `BadInput` if the farm or any field is refused."""
    (path := folder / "farm.geojson").write_text(geojson_text(given.features, given.datum), encoding="utf-8")
    with warnings.catch_warnings(action="error", category=RuntimeWarning):  # As NumPy reports a NaN
        source = read_source([path], ReadOptions(), settings.farm)
        farm = build_farm(source, settings.farm, settings.coverage, settings.vehicle.min_turn_radius_m)
        names = [farm.field(field.id).id for field in farm.fields]
        route = Plans(farm, settings, "dry", measure_table(farm, settings, "dry")).plan(names, "exact").route
    assert np.isfinite(route.points).all()
    assert math.isfinite(route.planned_time_s)
    (driven,) = transformed([given.driven], given.datum.crs(), farm.datum.crs())
    driven = farm.frame.buffer(-settings.farm.map_clearance_m) & driven
    lanes = shapely.MultiLineString([lane.line for lane in farm.lanes])
    found_m, near_m = (driven & lanes.buffer(NEAR_M)).length, (lanes & driven.buffer(NEAR_M)).length
    (episode := episode_of(farm, settings, Start(route, "dry", 0))).run()
    status = Status(episode.judge.state.status)
    return Outcome(farm, route, status, found_m / driven.length, near_m / driven.length)


def main(count: int = 500, first_seed: int = 0) -> int:
    settings, ends, shares, ratios = load_settings(), Counter[str](), [], []
    for seed in range(first_seed, first_seed + count):
        given = survey(seed)
        try:
            with tempfile.TemporaryDirectory() as folder:
                outcome = build_and_plan(given, Path(folder), settings)
            shares.append(outcome.found_share)
            ratios.append(outcome.length_ratio)
            end = "scouted" if outcome.status == Status.COMPLETE else "planned but not completed"
            detail = f"{outcome.status.name}, {outcome.found_share:.0%} found, {outcome.length_ratio:.2f} times as long"
        except BadInput as refusal:
            end, detail = "refused", str(refusal)
        except Exception as error:
            end, detail = "crashed", repr(error)
        ends[end] += 1
        print(f"seed {seed}, {given.style}, {given.noise_m:g} m of noise: {end}: {detail}", flush=True)
    print(f"{count} farms: " + ", ".join(f"{ends[end]} {end}" for end in ENDS))
    if shares:
        print(f"Driven line with a lane within {NEAR_M:g} m: median {np.median(shares):.1%}, least {min(shares):.1%}")
        print(f"Length of lane to that of the line: median {np.median(ratios):.2f}, most {max(ratios):.2f}")
    print(f"{time.process_time():.0f} s of CPU")
    return 1 if ends["crashed"] else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
