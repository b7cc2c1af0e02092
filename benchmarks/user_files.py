"""Builds and drives sample files of users, as they are and moved, turned, resized and renamed.

`user_files.py FOLDER [NAME...]`: the folder's `expected.json` gives each sample's `sources`, its `fields` in hectares
and any `keep_out` ground. Each farm is scouted, and harvested if it has such ground or says `harvest`.
"""

import io
import json
import re
import shutil
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from acres_ros.core.errors import BadInput
from acres_ros.core.records import Floats
from acres_ros.farm.model import Farm
from acres_ros.farm.readers.coordinates import transformed
from acres_ros.farm.readers.layer import WGS84
from acres_ros.farm.source import Datum
from acres_ros.logs.cdr import decode
from acres_ros.logs.mission_log import LoggedMission
from acres_ros.logs.recording import run_mission
from acres_ros.runtime import topics
from acres_ros.runtime.arguments import listed
from acres_ros.runtime.farms import build_into
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.settings import load_settings
from acres_ros.tasks.harvest.arguments import HarvestArguments
from acres_ros.tasks.scouting.arguments import ScoutingArguments

_PAIR = re.compile(r"(-?\d+\.\d{5,})([^\d-]{1,40}?)(-?\d+\.\d{5,})")
_AREA_TOLERANCE = 0.02


class Change(NamedTuple):
    place: Datum | None
    turn_rad: float = 0.0
    scale: float = 1.0
    names: tuple[tuple[str, str], ...] = ()

    def moved(self, lon_lat: Floats, middle: Datum) -> Floats:
        if self.place is None:
            return lon_lat
        east, north = middle.to_wgs84().transform(lon_lat[:, 0], lon_lat[:, 1], direction="INVERSE")
        turned = (east + 1j * north) * self.scale * np.exp(1j * self.turn_rad)
        return np.column_stack(self.place.to_wgs84().transform(turned.real, turned.imag))

    def renamed(self, text: str) -> str:
        for old, new in self.names:
            text = text.replace(old, new)
        return text


CHANGES = {
    "as it is": Change(None),
    "Australia": Change(Datum(147.3, -35.1), 0.65, 1.0, (("Long Acre", "Pond Field"), ("Pond<", "Stock dam 2<"))),
    "Finland": Change(
        Datum(25.5, 64.9), 2.2, 1.5, (("Long Acre", "Mill Lane"), ("Pond<", "Lampi<"), ("Property", "Tila"))
    ),
    "Brazil": Change(Datum(-55.7, -12.5), 4.0, 0.8, (("Long Acre", "Talhão 7"), ("Pond<", "POND (old)<"))),
}


def copy_changed(source: Path, folder: Path, change: Change, middle: Datum) -> Path:
    """Shapefiles stay as they are, and of an AgOpenGPS field only the origin moves."""

    def pair(match: re.Match[str]) -> str:
        numbers = np.array([[float(match[1]), float(match[3])]])
        order = 1 if abs(numbers[0, 0] - middle.lon_deg) < 1 else -1
        first, second = change.moved(numbers[:, ::order], middle)[0, ::order]
        return f"{first:.8f}{match[2]}{second:.8f}"

    target = folder / change.renamed(source.name)
    if source.is_dir():
        target.mkdir()
        for path in source.iterdir():
            copy_changed(path, target, change, middle)
    elif source.suffix in (".shp", ".shx", ".dbf", ".prj") or source.name == "Boundary.txt":
        shutil.copyfile(source, target)
    else:
        target.write_text(change.renamed(_PAIR.sub(pair, source.read_text("utf-8"))), "utf-8")
    return target


def middle_of(expected: dict[str, Any]) -> Datum:
    ground = next(shapely.geometry.shape(each["keep_out"]) for each in expected.values() if "keep_out" in each)
    return Datum(*ground.centroid.coords[0])


def has_fields(found_ha: dict[str, float], sample: dict[str, Any], change: Change) -> bool:
    scale = 1.0 if Path(sample["sources"][0]).suffix == ".dbf" or "agopengps" in sample["sources"] else change.scale
    wanted = sample["fields"]
    if isinstance(wanted, list):
        wanted = dict(zip(found_ha, wanted, strict=False)) if len(wanted) == len(found_ha) else {}
    else:
        wanted = {change.renamed(name): area_ha for name, area_ha in wanted.items()}
    return wanted.keys() == found_ha.keys() and all(
        abs(found_ha[name] / (area_ha * scale**2) - 1) <= _AREA_TOLERANCE for name, area_ha in wanted.items()
    )


def _clearance_m(log: Path, keep_out: Geometry) -> float:
    """Between that ground and the whole vehicle, its header too, at any step."""
    logged = LoggedMission(log)
    truths = [decode(topics.TRUTH, step[topics.TRUTH]) for step in logged.log.steps(topics.TRUTH, [topics.TRUTH])]
    body = logged.mission.settings.vehicle
    front_m, back_m, side = body.front_m, body.front_m - body.length_m, 0.5j * body.width_m
    outline = np.array([front_m + side, back_m + side, back_m - side, front_m - side])
    corners = np.array([truth.x_m + 1j * truth.y_m + outline * np.exp(1j * truth.yaw_rad) for truth in truths])
    return float(shapely.distance(shapely.polygons(np.stack([corners.real, corners.imag], -1)), keep_out).min())


def _drive(task: str, farm: Farm, folder: Path, keep_out: Geometry | None) -> str:
    values = {"farm": str(folder / "farm"), "out": str(folder / task)}
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            if task == "scout":
                result = run_mission(
                    resolve(ScoutingArguments.parse(values | {"fields": listed([f.id for f in farm.fields])}))
                )
            else:
                result = run_mission(resolve(HarvestArguments.parse(values | {"level": "L0"})))
    except BadInput as refusal:
        return f"{task} REFUSED ({refusal})"
    end = f"{task} {'succeeds' if result['success'] else 'FAILS: ' + str(result['status'])}"
    if keep_out is None:
        return end
    clearance_m = _clearance_m(folder / task / "episode.mcap", keep_out)
    return f"{end}, {clearance_m:.2f} m clear" if clearance_m > 0 else f"{end}, ENTERS keep_out"


def outcome(samples: Path, sample: dict[str, Any], change: Change, middle: Datum, folder: Path) -> str:
    sources = [str(copy_changed(samples / name, folder, change, middle)) for name in sample["sources"]]
    try:
        with redirect_stderr(io.StringIO()):
            farm = build_into(folder / "farm", sources, load_settings())
    except BadInput as refusal:
        return f"build REFUSED ({refusal})"
    found_ha, keep_out = {field.id: round(field.shape.area / 1e4, 4) for field in farm.fields}, None
    if "keep_out" in sample:
        moved = shapely.transform(shapely.geometry.shape(sample["keep_out"]), lambda each: change.moved(each, middle))
        (keep_out,) = transformed([moved], WGS84, farm.datum.crs())
    tasks = ["scout", "harvest"] if keep_out or sample.get("harvest") else ["scout"]
    fields = f"fields {'right' if has_fields(found_ha, sample, change) else 'WRONG'} {found_ha}"
    return "; ".join([fields, *(_drive(task, farm, folder, keep_out) for task in tasks)])


def main(samples: Path, names: list[str]) -> None:
    expected = json.loads((samples / "expected.json").read_bytes())
    for label, change in CHANGES.items():
        for name in names or expected:
            with tempfile.TemporaryDirectory() as folder:
                text = outcome(samples, expected[name], change, middle_of(expected), Path(folder))
            print(f"{name}, {label}: {text}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
