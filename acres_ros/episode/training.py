"""A batch whose vehicles a policy drives: actions in, observations and rewards out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from acres_ros.control.actions import Reins, act
from acres_ros.control.observations import Guide, Lens, Note, Observed, find_place, notes_on, observe
from acres_ros.core.compiled import compiled_apart, pinned
from acres_ros.core.records import Bytes, Floats, Ints, Rows, dtype_of, new, rows
from acres_ros.episode.batch import Batch, Start, rows_of, with_row
from acres_ros.episode.loop import Episode, Stack, Tables, advance_all
from acres_ros.episode.settings import Settings
from acres_ros.farm.model import Farm
from acres_ros.geometry.paths import Place
from acres_ros.sim.dynamics import World
from acres_ros.sim.marks import is_crowded
from acres_ros.sim.sensors import scan
from acres_ros.tasks.state import MissionState
from acres_ros.vehicle.signals import RAYS, Commands, Ranges

REWARDS = [name for name in MissionState.__annotations__ if name.startswith("reward")]


class Prepared(NamedTuple):
    """A mission that can be started again and again at little cost."""

    start: Start
    rows: dict[str, Any]
    notes: Rows[Note]
    palette: Bytes


def prepare(farm: Farm, settings: Settings, start: Start) -> Prepared:
    notes, palette = notes_on(start.route, farm.ground), settings.palette(farm, start.condition)
    return Prepared(start, rows_of(farm, settings, start), notes, palette)


class _Eyes(NamedTuple):
    lens: Lens
    world: World
    notes: Sequence[Rows[Note]]
    palettes: Sequence[Bytes]
    places: Rows[Place]
    ranges_m: Ranges


class Stepped(NamedTuple):
    """A row for each vehicle."""

    seen: Observed
    rewards: Floats  # The step's, and then its terms
    statuses: Ints


@compiled_apart
def _observe(eyes: _Eyes, tables: Tables, episodes: Rows[Episode], index: int, row: int, out: Observed) -> None:
    episode, place = episodes[index], eyes.places[index]
    path, plant = tables.paths[index][: episode.points], episode.plant
    guide = Guide(path, eyes.notes[index], eyes.palettes[index], episode.tracker.time_limit_s)
    own = Observed(out.proprioception[row], out.path[row], out.map[row], out.lidar[row])
    if len(own.lidar):
        scan(eyes.world, tables.things[index], plant, eyes.ranges_m)
    find_place(eyes.lens, path, place, episode.senses.odometry)
    observe(eyes.lens, guide, place, plant.step, episode.senses, episode.request, eyes.ranges_m, own)


class _Work(NamedTuple):
    stack: Stack
    episodes: Rows[Episode]
    requests: Rows[Commands]
    no_trace: Sequence[Rows[Episode]]
    sums: Floats  # A view of the episodes' reward and its terms
    first_row: int


@compiled_apart
def _step(work: _Work, reins: Reins, eyes: _Eyes, tables: Tables, actions: Floats, out: Stepped) -> bool:
    """One call, so that a thread takes the GIL only once. Returns False, having done nothing, if marks need room."""
    episodes, sums = work.episodes, work.sums
    for index in range(len(episodes)):
        if is_crowded(tables.marks[index], episodes[index].plant):
            return False
    for index in range(len(episodes)):
        episode, row, profile_mps = episodes[index], work.first_row + index, tables.profiles_mps[index]
        path, episode.first_step = tables.paths[index][: episode.points], episode.plant.step
        act(reins, path, profile_mps, episode.driver, episode.senses.odometry, actions[row], work.requests[index])
        for term in range(sums.shape[1]):
            out.rewards[row, term] = sums[index, term] if term else 0.0  # The terms are sums, and the reward is not.
    advance_all(work.stack, tables, episodes, 1, work.requests, work.no_trace)
    for index in range(len(episodes)):
        row = work.first_row + index
        for term in range(sums.shape[1]):
            out.rewards[row, term] = sums[index, term] - out.rewards[row, term]
        out.statuses[row] = episodes[index].tracker.state.status
        _observe(eyes, tables, episodes, index, row, out.seen)
    return True


class Trainees:
    """The vehicles of some rows. Call `begin` for each before the first step."""

    def __init__(self, farm: Farm, settings: Settings, first: Prepared, own_rows: range) -> None:
        count, self.rows = len(own_rows), own_rows
        self.batch = batch = Batch(farm, settings, [first.start] * count, [first.rows] * count)
        self.requests, self._step, self._observe = rows(Commands, count), pinned(_step), pinned(_observe)
        sums = structured_to_unstructured(batch.episodes["tracker"]["state"][REWARDS])
        self._work = _Work(batch.stack, batch.episodes, self.requests, batch.no_trace, sums, own_rows.start)
        notes: Any = np.zeros((count, 0), dtype_of(Note))
        palettes: Any = np.stack([first.palette] * count)
        ranges_m = np.empty(RAYS, np.float32)
        self._eyes = _Eyes(settings.lens(farm), batch.world, notes, palettes, rows(Place, count), ranges_m)

    def begin(self, row: int, prepared: Prepared, seed: int, out: Observed) -> None:
        batch, eyes, index = self.batch, self._eyes, self.rows.index(row)
        batch.begin(index, prepared.start._replace(seed=seed), prepared.rows)
        batch.advance(0)
        eyes.places[index], eyes.palettes[index][:] = new(Place), prepared.palette
        self._eyes = eyes._replace(notes=with_row(eyes.notes, index, prepared.notes))
        self._observe(self._eyes, batch.tables, batch.episodes, index, row, out)

    def step(self, reins: Reins, actions: Floats, out: Stepped) -> None:
        while not self._step(self._work, reins, self._eyes, self.batch.tables, actions, out):
            self.batch.make_room()
