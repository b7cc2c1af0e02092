"""What a build costs as farms grow: the demo farm, ten of them side by side, and any sources given as arguments.

Each is built in a process of its own, after a first build has compiled the code. Times are CPU time.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import shapely
from shapely.affinity import translate

from acres_ros.core.outputs import Output
from acres_ros.farm.demo import demo_source
from acres_ros.farm.source import Source, Track
from acres_ros.farm.store import FILES, read_farm
from acres_ros.runtime.building import build_and_store
from acres_ros.runtime.farms import build_into
from acres_ros.runtime.settings import load_settings

COLUMNS, ROWS = 5, 2
PITCH_M = 1650.0  # The side of the demo farm's map


class Cost(NamedTuple):
    fields: int
    scoutable: int
    area_km2: float
    build_s: float
    memory_gb: float
    open_s: float

    def __str__(self) -> str:
        return (
            f"{self.scoutable} of {self.fields} fields on {self.area_km2:.1f} km2, "
            f"built in {self.build_s:.1f} s and {self.memory_gb:.2f} GB, opened in {self.open_s:.2f} s"
        )


def tiled(tile: Source, columns: int, rows: int) -> Source:
    """Copies of a source, with a road from each to the next one east and north of it."""
    source = Source(tile.name, tile.datum, home=tile.home)
    for column, row in product(range(columns), range(rows)):
        moved = partial(translate, xoff=column * PITCH_M, yoff=row * PITCH_M)
        source.boundaries += [
            field._replace(name=f"{field.name}/{column}/{row}", shape=moved(field.shape)) for field in tile.boundaries
        ]
        source.tracks += [track._replace(line=moved(track.line)) for track in tile.tracks]
        source.yards += [yard._replace(shape=moved(yard.shape)) for yard in tile.yards]
        source.obstacles += [obstacle._replace(shape=moved(obstacle.shape)) for obstacle in tile.obstacles]
        source.soils += [zone._replace(shape=moved(zone.shape)) for zone in tile.soils]
        corners = moved(shapely.multipoints(shapely.get_coordinates([track.line for track in tile.tracks])))
        for is_inside, step_m in ((column + 1 < columns, (PITCH_M, 0)), (row + 1 < rows, (0, PITCH_M))):
            if is_inside:
                source.tracks.append(Track(shapely.shortest_line(corners, translate(corners, *step_m))))
    return source


def build_tiles(columns: int, rows: int, folder: Path) -> None:
    settings = load_settings()
    with Output(folder, FILES) as output:
        build_and_store(output, tiled(demo_source(settings.farm.demo_seed), columns, rows), settings)


def build_file(name: str, folder: Path) -> None:
    build_into(folder, [name], load_settings())


def _measured(build: Callable[[Path], None]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder))
        build_s, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        farm = read_farm(Path(folder))
        open_s = time.process_time() - build_s
    memory_gb = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    scoutable = sum(field.scoutable for field in farm.fields)
    return Cost(len(farm.fields), scoutable, farm.frame.area / 1e6, build_s, memory_gb, open_s)


def cost_of(build: Callable[[Path], None]) -> Cost:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, build).result()


def main() -> None:
    cost_of(partial(build_tiles, 1, 1))
    for name in sys.argv[1:]:
        print(f"{Path(name).name}: {cost_of(partial(build_file, name))}", flush=True)
    print(f"demo farm: {(one := cost_of(partial(build_tiles, 1, 1)))}", flush=True)
    print(f"{COLUMNS * ROWS} demo farms: {(ten := cost_of(partial(build_tiles, COLUMNS, ROWS)))}")
    print(
        f"{ten.area_km2 / one.area_km2:.1f} times the area costs {ten.build_s / one.build_s:.1f} times the time "
        f"and {ten.memory_gb / one.memory_gb:.1f} times the memory"
    )


if __name__ == "__main__":
    main()
