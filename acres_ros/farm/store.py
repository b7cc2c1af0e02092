"""A built farm on disk: `farm.json` for people and programs, and the shapes and rasters in a file that it names."""

import io
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from acres_ros.core.errors import BadInput
from acres_ros.core.files import digest
from acres_ros.core.outputs import Output
from acres_ros.core.ownership import is_own_output
from acres_ros.farm.ground import make_ground
from acres_ros.farm.model import Farm, Field, Lane, Port
from acres_ros.farm.relief import relief_of
from acres_ros.farm.source import Datum, Guidance, Obstacle, ObstacleKind, SoilZone, Yard
from acres_ros.farm.terrain import FLAT, MM_PER_M, Terrain
from acres_ros.geometry.poses import Pose

FORMAT = "acres-farm-1"
SUMMARY, MAP_PICTURE, MAP_GEOJSON = "farm.json", "map.png", "map.geojson"
MAPS = (MAP_PICTURE, MAP_GEOJSON)
FILES = (*MAPS, SUMMARY)
_SHAPE_LISTS = ("tracks", "open_ground", "links", "gates")


def summary_of(farm: Farm) -> dict[str, Any]:
    fields = [
        {
            "id": field.id,
            "crop": field.crop,
            "area_ha": round(field.shape.area / 1e4, 4),
            "scoutable": field.scoutable,
            "reason": field.reason,
            "checkpoints": len(field.checkpoints),
            "entries": sum(port.is_entry for port in field.ports),
            "lane_share": field.lane_share,
        }
        for field in farm.fields
    ]
    return {
        "format": FORMAT,
        "hash": farm.hash,
        "name": farm.name,
        "datum": farm.datum._asdict(),
        "bounds_m": farm.frame.bounds,
        "home": farm.home._asdict(),
        "loop_radius_m": farm.loop_radius_m,
        **({"terrain": relief_of(farm)} if farm.has_elevation else {}),
        "notes": farm.notes,
        "fields": fields,
        "built_with": farm.built_with,
    }


def _data(farm: Farm) -> bytes:
    shapes = {
        "home_node": farm.home_node,
        "fields": [[f.shape.wkb_hex, f.checkpoints.tolist(), f.loop.tolist(), f.ports] for f in farm.fields],
        "lanes": [[lane.start, lane.end, lane.line.tolist(), lane.mapped] for lane in farm.lanes],
        "neighbours": [shape.wkb_hex for shape in farm.neighbours],
        "yards": [[yard.name, yard.shape.wkb_hex] for yard in farm.yards],
        "obstacles": [[obstacle.kind, obstacle.shape.wkb_hex] for obstacle in farm.obstacles],
        "soils": [[zone.shape.wkb_hex, zone.dry_strength, zone.wet_strength] for zone in farm.soils],
        **{name: [shape.wkb_hex for shape in getattr(farm, name)] for name in _SHAPE_LISTS},
        "guidance": [[each.line.wkb_hex, *each[1:]] for each in farm.guidance],
        "has_given_home": farm.has_given_home,
        "takes_shortcuts": farm.takes_shortcuts,
    }
    rasters: dict[str, Any] = {"classes": farm.ground.classes, "soil_zones": farm.ground.soil_zones}
    if farm.has_elevation:  # As the rise from each node to the next, which compresses far better
        shapes["terrain"] = farm.terrain[:-1]
        rasters["rises_mm"] = np.diff(np.rint(farm.terrain.heights_m * MM_PER_M), prepend=0).astype(np.int32)
    text = np.frombuffer(json.dumps(shapes, separators=(",", ":")).encode(), np.uint8)
    data = io.BytesIO()
    np.savez_compressed(data, shapes=text, **rasters)
    return data.getvalue()


def write_farm(farm: Farm, output: Output, more: Mapping[str, Any] | None = None) -> None:
    """Commits it with what else the draft holds. `more` are further keys of the summary."""
    data = _data(farm)
    name = f"data-{digest(data)}.npz"
    (output.draft / name).write_bytes(data)
    summary = json.dumps(summary_of(farm) | {"data": name, **(more or {})}, indent=1, ensure_ascii=False)
    (output.draft / SUMMARY).write_text(summary, encoding="utf-8")
    earlier = (path for path in output.folder.glob("data-*.npz") if is_own_output(path))
    output.commit(outdated=[path.name for path in earlier if path.name == f"data-{digest(path.read_bytes())}.npz"])


def _field(summary: dict[str, Any], shape: str, checkpoints: Any, loop: Any, ports: Any) -> Field:
    return Field(
        id=summary["id"],
        crop=summary["crop"],
        shape=shapely.from_wkb(shape),
        reason=summary["reason"],
        checkpoints=np.array(checkpoints).reshape(-1, 2),
        loop=np.array(loop).reshape(-1, 2),
        ports=[Port(*port) for port in ports],
        lane_share=summary["lane_share"],
    )


def _completed(shapes: dict[str, Any], summary: dict[str, Any]) -> dict[str, Any]:
    """A farm that was stored with no tracks has those of its mapped lanes, and its notes tell who chose its home."""
    if "tracks" in shapes:
        return shapes
    half_m = summary["built_with"]["lanes"]["width_m"] / 2
    return shapes | {
        **{name: [] for name in _SHAPE_LISTS},
        "tracks": [shapely.LineString(line).buffer(half_m).wkb_hex for *_, line, mapped in shapes["lanes"] if mapped],
        "guidance": [],
        "has_given_home": not any(note.startswith("No home is given") for note in summary["notes"]),
    }


def _farm(summary: dict[str, Any], data_bytes: bytes) -> Farm:
    frame = shapely.box(*summary["bounds_m"])
    with np.load(io.BytesIO(data_bytes)) as data:
        shapes = _completed(json.loads(data["shapes"].tobytes()), summary)
        obstacles = [Obstacle(ObstacleKind(kind), shapely.from_wkb(shape)) for kind, shape in shapes["obstacles"]]
        terrain = FLAT
        if "terrain" in shapes:
            terrain = Terrain._make([*shapes["terrain"], np.cumsum(data["rises_mm"], axis=1) / MM_PER_M])
        ground = make_ground(frame, data["classes"], data["soil_zones"], obstacles, terrain)
    return Farm(
        name=summary["name"],
        datum=Datum(**summary["datum"]),
        frame=frame,
        fields=[_field(entry, *parts) for entry, parts in zip(summary["fields"], shapes["fields"], strict=True)],
        lanes=[Lane(start, end, np.array(line), mapped) for start, end, line, mapped in shapes["lanes"]],
        home=Pose(**summary["home"]),
        home_node=shapes["home_node"],
        neighbours=[shapely.from_wkb(shape) for shape in shapes["neighbours"]],
        yards=[Yard(name, shapely.from_wkb(shape)) for name, shape in shapes["yards"]],
        obstacles=obstacles,
        soils=[SoilZone(shapely.from_wkb(shape), dry, wet) for shape, dry, wet in shapes["soils"]],
        ground=ground,
        loop_radius_m=summary["loop_radius_m"],
        notes=summary["notes"],
        hash=summary["hash"],
        **{name: [shapely.from_wkb(shape) for shape in shapes[name]] for name in _SHAPE_LISTS},
        guidance=[Guidance(shapely.from_wkb(line), *rest) for line, *rest in shapes["guidance"]],
        has_given_home=shapes["has_given_home"],
        takes_shortcuts=shapes.get("takes_shortcuts", False),
        built_with=summary.get("built_with", {}),
        packed=json.dumps(summary).encode() + b"\n" + data_bytes,
    )


def _opened(summary_bytes: bytes, data_of: Callable[[str], bytes], where: object) -> Farm:
    damage = (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error)
    try:
        summary = json.loads(summary_bytes)
        if summary["format"] != FORMAT:
            raise BadInput(f"The farm in {where} has the format {summary['format']!r}. This version reads {FORMAT!r}.")
        return _farm(summary, data_of(summary.get("data", "")))
    except (*damage, shapely.errors.ShapelyError) as error:
        raise BadInput(f"The built farm in {where} is damaged ({error!r}). Build it again.") from error


def unpack_farm(packed: bytes, where: object) -> Farm:
    summary, _, data = packed.partition(b"\n")
    return _opened(summary, lambda _: data, where)


def read_farm(folder: Path) -> Farm:
    try:
        summary = (folder / SUMMARY).read_bytes()
    except OSError as error:
        raise BadInput(f"{folder} is not a built farm: cannot read its {SUMMARY} ({error.strerror}).") from error
    return _opened(summary, lambda name: (folder / Path(name).name).read_bytes(), folder)
