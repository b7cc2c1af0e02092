"""The compiled loop, which steps many missions by the same rules that the nodes call."""

from collections.abc import Sequence
from typing import NamedTuple

from acres_ros.control.gear_manager import manage_gear
from acres_ros.control.map_matching import wants_scan
from acres_ros.control.perception import Sight, look
from acres_ros.control.precise_driver import Belief, Helm, drive_precisely
from acres_ros.control.reference_driver import DriverState, drive
from acres_ros.control.settings import DriverSettings, GearSettings
from acres_ros.control.shield import Guard, Shield, protect
from acres_ros.core.compiled import compiled_apart
from acres_ros.core.records import Floats, Record, Rows
from acres_ros.geometry.paths import Path
from acres_ros.recovery.directive import Alarm, is_ringing
from acres_ros.sim.dynamics import World, step_plant
from acres_ros.sim.marks import Patch, is_crowded
from acres_ros.sim.sensors import scan, sense
from acres_ros.sim.soil import Surface
from acres_ros.sim.state import Plant
from acres_ros.sim.things import Thing, step_things
from acres_ros.tasks.state import Checkpoint, Course, FieldState, LegState, Rules, Status, Tracker
from acres_ros.tasks.tracker import track
from acres_ros.vehicle.signals import Commands, Ranges, Senses


class Episode(Record):
    """One mission at one stamp. The commands are those that answer its senses, once they have been decided."""

    plant: Plant
    senses: Senses
    is_precise: bool
    driver: DriverState
    request: Commands
    allowed: Commands  # By the shield
    commands: Commands
    is_shielded: bool
    shield: Shield
    alarm: Alarm
    is_due: bool  # The alarm has rung: the commands are decided, and the loop waits for the caller
    tracker: Tracker
    first_step: int  # Of the present call of `advance`
    points: int  # The used lengths of this episode's rows in the tables
    legs: int
    fields: int


class Tables(NamedTuple):
    """A row for each episode, padded to the longest."""

    paths: Sequence[Path]
    profiles_mps: Sequence[Floats]
    legs: Sequence[Rows[LegState]]
    fields: Sequence[Rows[FieldState]]
    checkpoints: Sequence[Rows[Checkpoint]]
    surfaces: Sequence[Rows[Surface]]
    marks: Sequence[Rows[Patch]]
    things: Sequence[Rows[Thing]]
    beliefs: Rows[Belief]
    ranges_m: Sequence[Ranges]
    sights: Rows[Sight]  # No rows unless an episode is shielded


class Stack(NamedTuple):
    world: World
    driver: DriverSettings
    gears: GearSettings
    rules: Rules
    guard: Guard
    helm: Helm


@compiled_apart
def _drive_precisely(stack: Stack, tables: Tables, index: int, path: Path, episode: Episode) -> None:
    belief, ranges_m, profile_mps = tables.beliefs[index], tables.ranges_m[index], tables.profiles_mps[index]
    if wants_scan(stack.helm.estimator, belief.estimate):
        scan(stack.world, tables.things[index], episode.plant, ranges_m)
    drive_precisely(stack.helm, path, profile_mps, episode.driver, belief, episode.senses, ranges_m, episode.request)


@compiled_apart
def _shield(stack: Stack, tables: Tables, index: int, path: Path, episode: Episode) -> None:
    ranges_m, sight = tables.ranges_m[index], tables.sights[index]
    scan(stack.world, tables.things[index], episode.plant, ranges_m)
    look(stack.guard.eyes, sight, episode.senses.odometry, ranges_m)
    protect(stack.guard, sight, path, episode.shield, episode.senses, episode.request, episode.allowed)


@compiled_apart
def advance_all(
    stack: Stack,
    tables: Tables,
    episodes: Rows[Episode],
    steps: int,
    requests: Rows[Commands],
    trace: Sequence[Rows[Episode]],
) -> bool:
    """Runs each episode to `steps` past its first step. Returns early, with False, when the marks need room."""
    world = stack.world
    for index in range(len(episodes)):
        episode, surfaces, marks = episodes[index], tables.surfaces[index], tables.marks[index]
        path, profile_mps = tables.paths[index][: episode.points], tables.profiles_mps[index]
        course = Course(
            path, tables.legs[index][: episode.legs], tables.fields[index][: episode.fields], tables.checkpoints[index]
        )
        plant, senses = episode.plant, episode.senses
        while episode.tracker.state.status == Status.RUNNING:
            if episode.tracker.steps > 0:  # The start is sensed and judged before anything acts on it.
                if plant.step >= episode.first_step + steps:
                    break
                if not episode.is_due:
                    if is_crowded(marks, plant):
                        return False
                    if len(requests):
                        episode.request = requests[index]
                    elif episode.is_precise:
                        _drive_precisely(stack, tables, index, path, episode)
                    else:
                        drive(
                            stack.driver,
                            world.vehicle,
                            path,
                            profile_mps,
                            episode.driver,
                            senses.odometry,
                            episode.request,
                        )
                    if episode.is_shielded:
                        _shield(stack, tables, index, path, episode)
                    allowed = episode.allowed if episode.is_shielded else episode.request
                    manage_gear(stack.gears, allowed, senses, episode.is_precise, episode.commands)
                    episode.is_due = is_ringing(episode.alarm, episode.shield.state, plant.step)
                    if episode.is_due:
                        break
                episode.is_due = False
                if len(trace):
                    trace[index][plant.step - episode.first_step] = episode
                step_plant(world, surfaces, marks, plant, episode.commands)
            step_things(world.actors, world.vehicle, tables.things[index], plant)
            sense(world.sensors, plant, episode.commands, senses)
            track(stack.rules, course, episode.tracker, plant.truth)
    return True
