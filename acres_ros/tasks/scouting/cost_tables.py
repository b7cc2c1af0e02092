"""Cost tables: what it takes to drive each directed edge and each lap under a condition, and which are removed."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import numpy as np

from acres_ros.control.drivers.base import driver_names
from acres_ros.core.cache import remembered
from acres_ros.core.console import Progress
from acres_ros.core.files import code_digest
from acres_ros.core.records import Floats
from acres_ros.farm.assumed import stretches_on
from acres_ros.farm.model import Farm
from acres_ros.geometry.lines import even_steps, headings_at, length_of, points_at
from acres_ros.geometry.poses import Pose
from acres_ros.routing.lane_graph import LanePrices, lane_headings, turn_size
from acres_ros.routing.settings import RoutingSettings
from acres_ros.routing.slopes import are_steep, climb_j_per_m, effort_m, is_too_steep
from acres_ros.runtime.judge import objective_j
from acres_ros.runtime.settings import MODEL, Settings
from acres_ros.runtime.status import Status
from acres_ros.tasks.scouting.arguments import SCOUTING
from acres_ros.tasks.scouting.probes import SPECIFIED, Probe, ProbeDriver, probe
from acres_ros.vehicle.body import STEP_S

Edge = list[int]  # Its directed lanes: twice the lane's number, and one more if it is driven against its line


def directed_edges(farm: Farm, settings: RoutingSettings, closed: Collection[int] = ()) -> list[Edge]:
    """An edge ends at home, at a junction, at a dead end, at a turn that is too sharp to take and at a closed lane."""
    headings, leaving = lane_headings(farm, settings), defaultdict(list)
    for index, lane in enumerate(farm.lanes):
        leaving[lane.start].append(2 * index)
        leaving[lane.end].append(2 * index + 1)
    following = {}
    for node, lanes in leaving.items():
        if len(lanes) == 2 and node != farm.home_node and not any(lane // 2 in closed for lane in lanes):
            first, second = lanes
            if turn_size(headings[first ^ 1][1], headings[second][0]) <= settings.max_turn_rad:
                following[first ^ 1], following[second ^ 1] = second, first
    edges = [[lane] for lane in sorted(set(range(len(headings))) - set(following.values())) if lane // 2 not in closed]
    for edge in edges:
        while edge[-1] in following:
            edge.append(following[edge[-1]])
    return [edge for edge in edges if _leads_somewhere(line_of(farm, edge), settings)]


def _leads_somewhere(line: Floats, settings: RoutingSettings) -> bool:
    """A curl that is back at its start within a vehicle's length has no heading. It gets no price, so it is closed."""
    chords = (points_at(way, [settings.heading_over_m])[0] - way[0] for way in (line, line[::-1]))
    return all(chord.any() for chord in chords)


def line_of(farm: Farm, edge: Edge) -> Floats:
    return np.vstack([farm.lanes[lane // 2].line[:: -1 if lane % 2 else 1] for lane in edge])


_SAMPLE_M = 1.0


class Drive(NamedTuple):
    lanes: list[int]  # Of an edge
    field: str  # Of a lap
    sense: int
    length_m: float
    fuel_j: float
    ground_loss_j: float
    time_s: float
    sustained_slip: float
    rut_m: float
    stuck: bool
    arrived: bool
    coverage: float  # 1 on an edge
    crop_m2: float = 0.0  # Outside the edge band


Table = list[Drive]


def drive_of(driven: Probe, settings: Settings, lanes: list[int], field: str = "", sense: int = 0) -> Drive:
    truth, over = driven.truth, min(round(settings.tables.slip_over_s / STEP_S), len(driven.truth))
    return Drive(
        lanes,
        field,
        sense,
        length_m=driven.ends_m[1] - driven.ends_m[0],
        fuel_j=driven.gain(truth["fuel_j"]),
        ground_loss_j=driven.gain(truth["compaction_j"] + truth["slip_loss_j"]),
        time_s=driven.steps * STEP_S,
        sustained_slip=float(np.convolve(truth["slip"], np.full(over, 1 / over), "valid").max()),
        rut_m=float(truth["rut_m"].max()),
        stuck=driven.status == Status.STUCK,
        arrived=driven.status == Status.COMPLETE,
        coverage=float(driven.state["coverage"][-1]) if field else 1.0,
        crop_m2=driven.gain(truth["crop_crushed_m2"]),
    )


def measure_table(farm: Farm, settings: Settings, condition: str, probe_driver: ProbeDriver = SPECIFIED) -> Table:
    """What is too steep has no row. A lap that comes near a slope limit has one if the drive stays within that."""
    routing, limits = settings.routing, (farm.terrain, settings.vehicle.packed())
    closed = {n for n, lane in enumerate(farm.lanes) if is_too_steep(*limits, routing.slope_margin_rad, lane.line)}
    edges = directed_edges(farm, routing, closed)
    fields = [field for field in farm.fields if field.may_be_tried and not is_too_steep(*limits, 0.0, field.loop)]
    progress, table = Progress(f"cost table, {condition}"), Table()
    drive = partial(probe, farm, settings, condition, probe_driver=probe_driver)
    for number, edge in enumerate(edges, start=1):
        progress(
            f"edge {number} of {len(edges)}" + (" (on a new installation this compiles first)" if number == 1 else "")
        )
        table.append(drive_of(drive(line_of(farm, edge)), settings, edge))
    for number, field in enumerate(fields, start=1):
        progress(f"loop {number} of {len(fields)}")
        for sense in (1, -1):
            lap = drive(field.loop[::sense], field.id)
            poses = np.column_stack([lap.truth[name] for name in Pose._fields])
            if not (farm.has_elevation and are_steep(*limits, routing.driven_margin_rad, poses).any()):
                table.append(drive_of(lap, settings, [], field.id, sense))
    progress.done()
    return table


def cost_table(farm: Farm, settings: Settings, condition: str, probe_driver: ProbeDriver = SPECIFIED) -> Table:
    """Measured once for each map, condition, config and model. It prices the ground, so the receiver is sound."""
    sound = settings.conditions[condition].with_sound_gnss()
    driver_code = code_digest(driver_names(SCOUTING)[probe_driver.name].partition(":")[0])
    inputs = (farm.hash, repr((sound, probe_driver)), settings.hash(), MODEL, code_digest(__name__), driver_code)
    sensors = settings.sensors.model_copy(update={"gives_pose": True})
    settings = settings.model_copy(update={"conditions": {condition: sound}, "sensors": sensors})
    return remembered("tables", lambda: measure_table(farm, settings, condition, probe_driver), *inputs)


def why_removed(drive: Drive, settings: Settings) -> str | None:
    limits = settings.tables
    rules = {
        "stuck": drive.stuck,
        "did not arrive": not drive.arrived,
        f"slip over {limits.max_slip:g}": drive.sustained_slip > limits.max_slip,
        f"rut over {100 * limits.max_rut_m:g} cm": drive.rut_m > limits.max_rut_m,
        f"covers under {settings.coverage.share:.0%}": drive.coverage < settings.coverage.share,
    }
    return next((rule for rule, broken in rules.items() if broken), None)


def removals(table: Table, settings: Settings) -> str:
    """What the table removes and why, in words."""
    parts = []
    for what, drives in (("directed edges", [d for d in table if d.lanes]), ("laps", [d for d in table if d.field])):
        reasons = Counter(filter(None, (why_removed(drive, settings) for drive in drives)))
        why = ", ".join(f"{reason}: {count}" for reason, count in reasons.most_common())
        parts.append(f"{reasons.total()} of {len(drives)} {what}{f' ({why})' if why else ''}")
    return " and ".join(parts)


def objective_of(drive: Drive, settings: Settings) -> float:
    return objective_j(drive.fuel_j, drive.ground_loss_j, 0.0, settings.reward.ground_loss_weight)


def _surcharge_m(line: Floats, farm: Farm, settings: Settings) -> float:
    at_m = even_steps(length_of(line), _SAMPLE_M)
    poses = np.column_stack([points_at(line, at_m), headings_at(line, at_m, _SAMPLE_M)])
    length_m, parts = stretches_on(farm.assumed, settings.vehicle, poses)
    inner_ends = sum(np.any(part[end] != poses[end, :2]) for part in parts for end in (0, -1))
    entry_m = settings.tables.assumed_entry_m if farm.tracks else 0.0
    return (settings.tables.assumed_weight - 1) * length_m + entry_m * inner_ends / 2


def with_surcharges(prices: LanePrices, farm: Farm, settings: Settings) -> LanePrices:
    """So that plans prefer mapped ground. A user who chose `verge` has said that the rest is as good."""
    if farm.built_with.get("unmapped") != "near" or math.isinf(prices.per_m):
        return prices
    inputs = (farm.hash, settings.model_dump_json(include={"vehicle", "tables"}), code_digest(__name__))
    each_m = remembered("surcharges", lambda: [_surcharge_m(lane.line, farm, settings) for lane in farm.lanes], *inputs)
    surcharges = prices.per_m * np.repeat(each_m, 2)
    return prices._replace(lanes=prices.lanes + surcharges.reshape(-1, 2), surcharges=surcharges)


def _on_hills(prices: LanePrices, table: Table, farm: Farm, settings: Settings) -> LanePrices:
    """An edge's lanes share its price by their climbs too. A loop that could not be driven gets an estimate."""
    weight = climb_j_per_m(settings.chassis) / prices.per_m
    lanes, loops = prices.lanes.ravel().copy(), dict(prices.loops)
    efforts_m = np.array(
        [effort_m(farm.terrain, lane.line[::sense], weight) for lane in farm.lanes for sense in (1, -1)]
    )
    for drive in (drive for drive in table if drive.lanes):
        lanes[drive.lanes] = lanes[drive.lanes].sum() * efforts_m[drive.lanes] / efforts_m[drive.lanes].sum()
    driven = frozenset(drive.field for drive in table)
    for field in (field for field in farm.fields if field.may_be_tried and field.id not in driven):
        loops |= {
            (field.id, sense): prices.per_m * effort_m(farm.terrain, field.loop[::sense], weight) for sense in (1, -1)
        }
    return prices._replace(lanes=lanes.reshape(-1, 2), loops=loops, climb_weight=weight, driven=driven)


def prices_of(table: Table, farm: Farm, settings: Settings, crop_j_per_m2: float = 0.0) -> LanePrices:
    """J of each drive that is not removed. An edge shares it, and the price of its crop, among its lanes by length."""
    lengths_m = np.repeat([length_of(lane.line) for lane in farm.lanes], 2)
    lanes, loops, per_m = np.full(len(lengths_m), math.inf), {}, []
    for drive in table:
        cost_j = objective_of(drive, settings)
        if why_removed(drive, settings):
            continue
        if drive.field:
            loops[drive.field, drive.sense] = cost_j
        else:
            per_m.append(cost_j / lengths_m[drive.lanes].sum())
            crop_per_m = crop_j_per_m2 * drive.crop_m2 / lengths_m[drive.lanes].sum()
            lanes[drive.lanes] = (per_m[-1] + crop_per_m) * lengths_m[drive.lanes]
    prices = LanePrices(lanes.reshape(-1, 2), loops, float(np.median(per_m)) if per_m else math.inf)
    return with_surcharges(_on_hills(prices, table, farm, settings) if farm.has_elevation else prices, farm, settings)
