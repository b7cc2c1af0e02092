"""The shield: the last word on every motion, from the swept box and the stopping distance.

Two checks run. The hard one sweeps the box along the arcs of the present and the requested steering, and brakes at the
last step from which the vehicle still stops short. It holds for any driver. The gentle one follows the route, and
brings the vehicle to rest well before anything unmapped on it. Both need the lidar to have looked at the way, so the
speed is also held to what can stop within its view.

In a team it also holds the machine to its clearance from the planner, whoever drives it.
"""

import math
from typing import NamedTuple

from acres_ros.control.settings import ControlSettings, ShieldSettings
from acres_ros.control.supervisor import Directive
from acres_ros.control.sweeps import (
    Hit,
    ShieldParams,
    behind_on_arc,
    lidar_works,
    margin_for,
    on_arc,
    on_route,
    on_spot,
    stopping_m,
)
from acres_ros.core.compiled import Stage, compiled, compiled_apart, compiled_method, pinned
from acres_ros.core.records import Record, new
from acres_ros.estimation.machines import note_neighbours
from acres_ros.estimation.perception import PerceptionParams, PerceptionState, Seen, look
from acres_ros.estimation.visibility import in_view_m, over_ground_m, was_seen_free
from acres_ros.farm.ground import Ground
from acres_ros.farm.soil import GRAVITY_MPS2
from acres_ros.farm.terrain import is_hilly
from acres_ros.geometry.boxes import distance_to_point
from acres_ros.geometry.paths import (
    Path,
    Place,
    has_left_halt,
    has_left_out_stretch,
    has_next_stretch,
    project,
    start_next_stretch,
    to_stop_m,
)
from acres_ros.geometry.poses import Pose
from acres_ros.routing.route import Route
from acres_ros.vehicle.body import STEP_S, curvature_at, plan_box
from acres_ros.vehicle.outline import Outline
from acres_ros.vehicle.signals import (
    Commands,
    Ranges,
    Senses,
    ShieldState,
    SteeringMode,
    has_pose,
    heading_of,
    is_spinning,
    stop_spinning,
    tilt_of,
)
from acres_ros.vehicle.traffic import Clearance, Traffic, traffic_of


class ShieldMemory(Record):
    state: ShieldState
    place: Place
    hold: bool  # On the supervisor's word
    free_steps: int
    refused_mps: float  # Signed, until that way has been free for a moment; else 0
    clear_steps: int
    is_in_team: bool
    is_at_limit: bool  # Of its clearance
    clearance: Clearance
    outline: Outline


@compiled
def _gentle_limit(
    params: ShieldParams, sight: PerceptionState, path: Path, shield: ShieldMemory, pose: Pose, signed_mps: float
) -> tuple[float, Hit]:
    settings, place, limit_mps = params.settings, shield.place, params.settings.max_speed_mps
    hit, now = Hit(math.inf, Seen.NOTHING.value, 0.0, 0.0), plan_box(params.vehicle, pose.x_m, pose.y_m, pose.yaw_rad)
    for index in range(sight.count):
        margin_m = margin_for(settings, sight.seen[index], settings.route_margin_m, settings.wary_speed_mps)
        is_near = distance_to_point(now, sight.x_m[index], sight.y_m[index]) < margin_m + settings.wary_reach_m
        if is_near and sight.seen[index] != Seen.MACHINE:
            limit_mps = settings.wary_speed_mps
    if (
        sight.count > 0
        and path[place.index].direction * signed_mps > 0.0
        and abs(place.cross_track_m) < settings.corridor_m
    ):
        hit = on_route(params, sight, path, place, now, abs(signed_mps))
        room_m = (
            hit.free_m
            - settings.standoff_m
            - settings.reaction_s * abs(signed_mps)
            - settings.resume_m * shield.state.blocked
        )
        limit_mps = min(limit_mps, math.sqrt(2.0 * settings.gentle_braking_mps2 * max(room_m, 0.0)))
    return (limit_mps if limit_mps >= settings.creep_mps else 0.0), hit


@compiled
def _cleared_mps(settings: ShieldSettings, shield: ShieldMemory, speed_mps: float) -> float:
    """What the supervisor and the clearance allow.

    A machine that has come to its limit needs more room to set off, so the noise of its pose cannot tease it.
    """
    if shield.hold or not shield.is_in_team:
        return 0.0 if shield.hold else math.inf
    room_m = shield.clearance.until_m - shield.place.s_m - settings.reaction_s * speed_mps
    limit_mps = math.sqrt(2.0 * settings.gentle_braking_mps2 * max(room_m, 0.0))
    shield.is_at_limit = room_m < settings.resume_m if shield.is_at_limit else limit_mps < settings.creep_mps
    limit_mps = min(shield.clearance.speed_mps, limit_mps)
    return limit_mps if limit_mps >= settings.creep_mps and not shield.is_at_limit else 0.0


@compiled
def _stoppable_mps(settings: ShieldSettings, room_m: float) -> float:
    """The inverse of `stopping_m`."""
    lag_mps = settings.braking_mps2 * settings.reaction_s
    return math.sqrt(lag_mps**2 + 2.0 * settings.braking_mps2 * max(room_m - settings.rest_m, 0.0)) - lag_mps


@compiled_apart
def _sighted_mps(params: ShieldParams, sight: PerceptionState, pose: Pose, curvature: float, direction: float) -> float:
    """The speed from which the vehicle stops short of a person who stands just out of view.

    A lidar that works, and does not look this way, may crawl over ground that it has seen free.
    """
    settings, perception, margin_m = params.settings, params.perception, params.settings.person_margin_m
    enough_m = stopping_m(settings, settings.max_speed_mps) + margin_m
    view_m = in_view_m(perception, sight, pose, curvature, direction * enough_m)
    limit_mps = math.inf if view_m == enough_m else _stoppable_mps(settings, view_m - margin_m)
    may_crawl = limit_mps < settings.unseen_speed_mps and lidar_works(params, sight, pose)
    if may_crawl and was_seen_free(perception, sight, pose, curvature, direction):
        return settings.unseen_speed_mps
    return limit_mps if limit_mps >= settings.creep_mps else 0.0


@compiled_apart
def _on_hills_mps(
    params: ShieldParams, sight: PerceptionState, pose: Pose, curvature: float, direction: float, stretch: float
) -> float:
    """As `_sighted_mps`, for the view that the hills leave. That moves on with the vehicle, so it may always crawl."""
    settings, margin_m = params.settings, params.settings.person_margin_m
    enough_m = stopping_m(settings, stretch * settings.max_speed_mps) + margin_m
    view_m = over_ground_m(params.perception, sight, pose, curvature, direction * enough_m)
    limit_mps = math.inf if view_m == enough_m else _stoppable_mps(settings, view_m - margin_m) / stretch
    return max(limit_mps, settings.unseen_speed_mps, settings.creep_mps)


@compiled
def _stretch(settings: ShieldSettings, descent: float) -> float:
    """Downhill, the vehicle stops as it would on the level from so many times its speed."""
    grip_mps2 = max(settings.braking_mps2, settings.slope_grip * GRAVITY_MPS2)
    left_mps2 = max(grip_mps2 - GRAVITY_MPS2 * descent, settings.gentle_braking_mps2 / 2.0)
    return math.sqrt(max(settings.braking_mps2 / left_mps2, 1.0))


@compiled
def _curvature(params: ShieldParams, wheel_deg: float) -> float:
    return curvature_at(params.vehicle, wheel_deg, params.wheel_deg_per_rad)


@compiled
def _stays_held(settings: ShieldSettings, shield: ShieldMemory, asked_mps: float, is_refused: bool) -> bool:
    """A return right at its margin comes and goes with the noise. The vehicle must not twitch with it."""
    shield.clear_steps = 0 if is_refused else shield.clear_steps + 1
    if is_refused and shield.state.held_steps > 0:
        shield.refused_mps = asked_mps
    elif shield.clear_steps * STEP_S > settings.release_s:
        shield.refused_mps = 0.0
    return shield.refused_mps * asked_mps > 0.0


@compiled
def _keep_count(settings: ShieldSettings, shield: ShieldMemory, speed_mps: float) -> None:
    """A way that is free for a moment only does not end a hold. No recovery helps a lidar to see."""
    state = shield.state
    shield.free_steps = 0 if state.blocked else shield.free_steps + 1
    if shield.hold or shield.free_steps * STEP_S >= settings.release_s:
        state.held_steps = 0
    elif state.blocked and state.cause != Seen.UNSEEN and speed_mps < settings.standstill_mps:
        state.held_steps += 1
    state.progress_m, state.index = shield.place.s_m, shield.place.index


@compiled_apart
def protect(
    params: ShieldParams,
    sight: PerceptionState,
    path: Path,
    shield: ShieldMemory,
    senses: Senses,
    request: Commands,
    allowed: Commands,
) -> None:
    """`allowed` holds the last answer. While the way is in view and free, the new one is the request, bit for bit."""
    settings, state, odometry = params.settings, shield.state, senses.odometry
    last_mps = float(allowed.ulc.cmd)
    allowed.gear, allowed.ulc, allowed.implement = request.gear, request.ulc, request.implement
    allowed.implement.auger_on |= shield.clearance.auger_on
    is_placed = has_pose(odometry) and math.isfinite(senses.steering.steering_wheel_angle)
    if not is_placed:
        state.blocked, state.cause = True, Seen.NO_POSE.value
    if not (is_placed and math.isfinite(request.ulc.cmd + request.steering.cmd)):
        allowed.ulc.cmd, allowed.ulc.limit_decel, state.limit_mps = 0.0, settings.stop_decel_mps2, 0.0
        stop_spinning(allowed.steering)
        return
    allowed.steering = request.steering
    cos_yaw, sin_yaw = heading_of(odometry)
    pose = Pose(odometry.x_m, odometry.y_m, math.atan2(sin_yaw, cos_yaw))
    place = shield.place
    asked_mps = float(request.ulc.cmd)
    project(path, place, pose.x_m, pose.y_m, cos_yaw, sin_yaw, settings.projection_m)
    is_at_cusp = to_stop_m(path, place) < settings.corridor_m and asked_mps * path[place.index].direction < 0.0
    if has_next_stretch(path, place) and (
        is_at_cusp
        or has_left_halt(path, place, cos_yaw, sin_yaw)
        or has_left_out_stretch(path, place, settings.corridor_m, settings.corridor_m)
    ):
        start_next_stretch(path, place)

    is_moving = abs(odometry.speed_mps) >= settings.standstill_mps
    direction = math.copysign(1.0, odometry.speed_mps if is_moving else asked_mps)
    speed_mps, wanted_mps = abs(odometry.speed_mps), max(asked_mps * direction, 0.0)
    limit_mps, hit = _gentle_limit(params, sight, path, shield, pose, direction * max(speed_mps, settings.creep_mps))
    present = steered = _curvature(params, senses.steering.steering_wheel_angle)
    sighted_mps, stretch = _sighted_mps(params, sight, pose, present, direction), 1.0
    if is_hilly(params.perception.ground.terrain):
        stretch = _stretch(settings, -direction * tilt_of(odometry).ahead)
        sighted_mps = max(sighted_mps / stretch, min(sighted_mps, settings.unseen_speed_mps))
        sighted_mps = min(sighted_mps, _on_hills_mps(params, sight, pose, present, direction, stretch))
    if sighted_mps < limit_mps:
        limit_mps, hit = sighted_mps, Hit(0.0, Seen.UNSEEN.value, pose.x_m, pose.y_m)
    if speed_mps > sighted_mps + settings.gain_mps:
        allowed.ulc.limit_decel = settings.stop_decel_mps2
    # The speed loop's reference runs ahead of the wheels, and they will follow it.
    following_mps = min(wanted_mps, limit_mps, abs(senses.ulc.vel_ref) + settings.gain_mps)
    coming_mps = max(speed_mps, following_mps, min(settings.creep_mps, max(wanted_mps, settings.gain_mps)))

    if request.steering.enable and request.steering.cmd_type != SteeringMode.NONE:
        is_angle = request.steering.cmd_type == SteeringMode.ANGLE
        steered = _curvature(params, request.steering.cmd) if is_angle else float(request.steering.cmd)
        if request.steering.cmd_type == SteeringMode.YAW_RATE:
            steered /= direction * coming_mps
    most = settings.max_lateral_accel_mps2 / coming_mps**2
    steers, lock = abs(steered) > most, 1.0 / params.vehicle.min_turn_radius_m
    steered = min(max(steered, -min(most, lock)), min(most, lock))
    on_present = on_arc(params, sight, pose, present, direction * coming_mps * stretch)
    on_steered = on_arc(params, sight, pose, steered, direction * coming_mps * stretch)
    if shield.outline.drawbar_m > 0.0 and math.isinf(on_present.free_m):
        rig, arc = (pose, shield.clearance.cart_yaw_rad), (present, direction * coming_mps * stretch)
        on_present = behind_on_arc(settings, sight, shield.outline, rig, arc)
    if min(on_present.free_m, on_steered.free_m) < math.inf:
        limit_mps, hit = 0.0, on_present if on_present.free_m < on_steered.free_m else on_steered
        if is_moving and on_steered.free_m < on_present.free_m:
            steers, steered = True, present
        if is_moving or wanted_mps > 0.0:
            allowed.ulc.limit_decel = settings.stop_decel_mps2
    if _stays_held(settings, shield, direction * wanted_mps, limit_mps == 0.0):
        limit_mps, hit = 0.0, hit if limit_mps == 0.0 else Hit(0.0, state.cause, state.x_m, state.y_m)
    turns_on_spot = params.vehicle.skid_steered and is_spinning(request.steering) and not is_moving
    if steers and not turns_on_spot:
        allowed.steering.cmd, allowed.steering.cmd_type = steered, SteeringMode.CURVATURE.value
    cleared_mps = _cleared_mps(settings, shield, speed_mps)
    is_waiting = cleared_mps == 0.0 and not shield.hold  # For its clearance, so nothing else counts as in its way.
    state.blocked, state.limit_mps = (
        wanted_mps > 0.0 and limit_mps == 0.0 and not is_waiting,
        min(limit_mps, cleared_mps),
    )
    if not is_moving and 0.0 < state.limit_mps < direction * last_mps < state.limit_mps + settings.gain_mps:
        state.limit_mps = direction * last_mps  # The ULC reads a falling command at standstill as a stop.
    if wanted_mps > state.limit_mps or shield.hold:
        allowed.ulc.cmd = direction * min(wanted_mps, state.limit_mps)
    if params.vehicle.skid_steered and is_spinning(request.steering):
        turn = on_spot(params, sight, pose, request.steering.cmd)
        if turn.free_m < math.inf:
            state.blocked, state.limit_mps, allowed.ulc.cmd, hit = True, 0.0, 0.0, turn
        if state.blocked or cleared_mps == 0.0:
            stop_spinning(allowed.steering)
    if state.blocked:
        state.cause, state.x_m, state.y_m = hit.cause, hit.x_m, hit.y_m
    _keep_count(settings, shield, speed_mps)


def shield_params(settings: ControlSettings, ground: Ground) -> ShieldParams:
    perception = perception_params(settings, ground)
    return ShieldParams(perception, perception.vehicle, settings.shield.packed(), settings.wheel_deg_per_rad)


@compiled
def heed(params: ShieldParams, traffic: Traffic, shield: ShieldMemory, sight: PerceptionState) -> None:
    """Takes the planner's latest word. Call before the scan is looked at."""
    if len(traffic.clearances):
        own = traffic.number
        shield.is_in_team, shield.clearance, shield.outline = True, traffic.clearances[own], traffic.outlines[own]
        note_neighbours(traffic, params.perception.settings.range_m, sight.neighbours)


class CompiledShield(NamedTuple):
    params: ShieldParams
    path: Path
    memory: ShieldMemory
    sight: PerceptionState
    traffic: Traffic

    @compiled_method
    def step(self, senses: Senses, ranges_m: Ranges, request: Commands, allowed: Commands) -> int:
        heed(self.params, self.traffic, self.memory, self.sight)
        look(self.params.perception, self.sight, senses.odometry, ranges_m)
        protect(self.params, self.sight, self.path, self.memory, senses, request, allowed)
        return self.memory.state.held_steps


class Shield(Stage):
    compiled: CompiledShield

    def __init__(
        self, params: ShieldParams, route: Route, sight: PerceptionState | None = None, traffic: Traffic | None = None
    ) -> None:
        self.sight = new(PerceptionState) if sight is None else sight
        self.compiled = CompiledShield(params, route.path, new(ShieldMemory), self.sight, traffic or traffic_of([]))
        self.state, self._look, self._protect = self.compiled.memory.state, pinned(look), pinned(protect)
        self._heed = pinned(heed)

    def obey(self, directive: Directive) -> None:
        memory = self.compiled.memory
        memory.hold = directive.hold
        if directive.route:
            memory.place.index, memory.place.s_m, memory.refused_mps = 0, 0.0, 0.0
            self.state.held_steps, self.state.blocked = 0, False
            self.compiled = self.compiled._replace(path=directive.route.path)

    def heed(self) -> None:
        params, _, memory, sight, traffic = self.compiled
        if len(traffic.clearances):
            self._heed(params, traffic, memory, sight)

    def protect(self, senses: Senses, request: Commands, allowed: Commands) -> None:
        """From what `sight` holds now."""
        params, path, memory, sight, _ = self.compiled
        self._protect(params, sight, path, memory, senses, request, allowed)

    def step(self, senses: Senses, ranges_m: Ranges, request: Commands, allowed: Commands) -> int:
        """Returns for how many steps it has held the vehicle."""
        self.heed()
        self._look(self.compiled.params.perception, self.sight, senses.odometry, ranges_m)
        self.protect(senses, request, allowed)
        return int(self.state.held_steps)


def perception_params(settings: ControlSettings, ground: Ground) -> PerceptionParams:
    return PerceptionParams(ground, settings.perception.packed(), settings.vehicle.packed(), settings.lidar)
