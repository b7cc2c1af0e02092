"""Grain carts: what they save on a large field, and seeded harvests of real fields.

Usage: python benchmarks/carts.py large [--carts 0,1,2] [--seed N]
       python benchmarks/carts.py seeded --fields FOLDER_OF_WKT [--seeds FIRST:END]
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import shapely
from pyproj import Transformer

from acres_ros.core.errors import BadInput
from acres_ros.logs.drive import Drive
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.results import Result
from acres_ros.runtime.task import arguments_for


def large_field(folder: Path, width_m: float = 600.0, height_m: float = 450.0) -> Path:
    """A track of 500 m leads from its corner to a yard with the pit."""
    to_wgs84 = Transformer.from_crs("+proj=tmerc +lon_0=11 +lat_0=48 +datum=WGS84", "EPSG:4326", always_xy=True)
    parts = [
        (shapely.box(0, 0, width_m, height_m), {"name": "large"}),
        (shapely.box(-535, -15, -465, 55), {"kind": "yard", "name": "pit"}),
        (shapely.LineString([(-470, 20), (0, 20)]), {"kind": "track", "width_m": 6}),
        (shapely.Point(-480, 20), {"kind": "home", "yaw_rad": 0}),
    ]
    features = [
        {
            "type": "Feature",
            "geometry": shapely.transform(shape, to_wgs84.transform, interleaved=False).__geo_interface__,
            "properties": values,
        }
        for shape, values in parts
    ]
    (path := folder / "large.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def harvested(**given: object) -> Result:
    """The result of `acres run harvest`, without its log and its report."""
    return Drive(resolve(arguments_for("harvest", {"fields": "all", "out": tempfile.gettempdir(), **given}))).run()


def in_words(result: Result) -> str:
    combine, broken = result["machines"][0], [name for name, each in result["constraints"].items() if not each["ok"]]
    return (
        f"{result['status']}, {result['area_ha']:.1f} ha in {result['time_s']:.0f} s, {result['fuel_l']:.0f} L, "
        f"{result['constraints']['C9']['value']:.0f} m2 of ruts, the combine waits "
        f"{combine['waiting_s'] / result['time_s']:.1%} and unloads {result['unloads']} times, "
        f"{1 - combine['distance_m'] / result['distance_m']:.0%} of the distance is the carts', "
        f"{sum(each['grain_kg'] for each in result['machines'][1:]) / result['grain_kg']['cut']:.0%} of the grain too, "
        f"{result['grain_kg']['lost']:.0f} kg lost, broken: {', '.join(broken) or 'none'}"
    )


def large(counts: list[int], level: str, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        for carts in counts:
            result = harvested(farm=str(large_field(Path(folder))), level=level, seed=seed, carts=carts)
            print(f"{carts} carts: {in_words(result)}", flush=True)


def seeded(folder: Path, seeds: range) -> None:
    """Each seed takes another field, and the levels L1 to L3 in turn."""
    files, counts = np.random.default_rng(0).permutation(sorted(map(str, folder.glob("*.wkt")))), Counter[str]()
    for seed in seeds:
        farm, level, started_s = str(files[seed % len(files)]), f"L{1 + seed % 3}", time.process_time()
        try:
            with contextlib.redirect_stderr(io.StringIO()):
                result = harvested(farm=farm, level=level, seed=seed, carts=1)
        except BadInput as refusal:
            words, tags = str(refusal), ["refused"]
        else:
            words = in_words(result)
            tags = [result["status"], *(name for name, each in result["constraints"].items() if not each["ok"])]
        counts.update(tags)
        print(
            f"seed {seed}: {Path(farm).stem}, {level}, {words} ({time.process_time() - started_s:.0f} s of CPU)",
            flush=True,
        )
    print(dict(counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["large", "seeded"])
    parser.add_argument("--carts", default="0,1,2")
    parser.add_argument("--level", default="L2")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fields", type=Path)
    parser.add_argument("--seeds", default="0:100")
    given = parser.parse_args()
    if given.part == "large":
        large([*map(int, given.carts.split(","))], given.level, given.seed)
    else:
        seeded(given.fields, range(*map(int, given.seeds.split(":"))))


if __name__ == "__main__":
    main()
