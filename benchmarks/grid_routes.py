"""Routes between the fields of seeded grids with gaps of 5 to 28 m, against the shortest way over usable ground."""

from itertools import combinations, product
from typing import Any

import numpy as np
import shapely
from scipy.sparse.csgraph import shortest_path
from shapely import Polygon, box
from shapely.affinity import rotate

from acres_ros.core.records import Floats
from acres_ros.farm.builder import build_farm
from acres_ros.farm.model import Farm
from acres_ros.farm.source import Boundary, Datum, Source
from acres_ros.routing.lane_graph import length_prices
from acres_ros.routing.planners import make_solver
from acres_ros.routing.tour_planner import TourPlanner
from acres_ros.runtime.settings import Settings, load_settings
from acres_ros.tasks.scouting.cost_tables import with_surcharges

GRIDS, PLANS = 30, 40
DETOUR, TURNING_M = 1.3, 30.0


def grid(widths_m: list[float], heights_m: list[float], gap_m: float, turned_deg: float = 0.0) -> list[Polygon]:
    wests, souths = (np.cumsum([0, *np.add(sides[:-1], gap_m)]) for sides in (widths_m, heights_m))
    cells = product(zip(wests, widths_m, strict=True), zip(souths, heights_m, strict=True))
    return [rotate(box(x, y, x + width, y + height), turned_deg, (0, 0)) for (x, width), (y, height) in cells]


def random_grid(seed: int, most: int = 4) -> list[Polygon]:
    random = np.random.default_rng(seed)
    widths_m, heights_m = (random.uniform(30, 160, random.integers(2, most + 1)).tolist() for _ in range(2))
    return grid(widths_m, heights_m, random.uniform(5, 28), random.uniform(0, 90))


def farm_of(fields: list[Polygon], settings: Settings, **more: Any) -> Farm:
    source = Source("grid", Datum(11, 48), [Boundary(str(n), "", shape) for n, shape in enumerate(fields)], **more)
    return build_farm(source, settings.farm, settings.coverage, settings.vehicle.min_turn_radius_m)


def shortest_ways_m(places: Floats, fields: list[Polygon]) -> Floats:
    """Between each two places, for a point that keeps out of the fields: over the graph of what sees what."""
    points = np.vstack([places, shapely.get_coordinates(fields)])
    first, second = np.triu_indices(len(points), 1)
    lines = shapely.linestrings(np.stack([points[first], points[second]], axis=1))
    shapely.prepare(crop := shapely.union_all(fields).buffer(-0.01))
    lengths_m = np.zeros((len(points),) * 2)
    lengths_m[first, second] = np.where(shapely.intersects(crop, lines), 0.0, shapely.length(lines) + 1e-9)
    return shortest_path(lengths_m, directed=False)[: len(places), : len(places)]


def routes_and_shortest_m(fields: list[Polygon], settings: Settings, count: int) -> tuple[Floats, Floats]:
    """Of plans for two fields: the leg from one to the other, and the shortest way between its ends."""
    farm = farm_of(fields, settings)
    planner = TourPlanner(farm, with_surcharges(length_prices(farm), farm, settings), *settings.of_tours())
    solve, ends, routes_m = make_solver("optimal", 2, settings.planning), [], []
    for names in np.random.default_rng(0).permutation(list(combinations([field.id for field in farm.fields], 2)))[
        :count
    ]:
        route = planner.plan(names.tolist(), solve).route
        _, lap, between, *_ = route.legs
        ends += [route.pose_at(leg.end_m)[:2] for leg in (lap, between)]
        routes_m.append(between.end_m - lap.end_m)
    places, numbers = np.unique(np.round(ends, 1), axis=0, return_inverse=True)
    # A loop cuts its field's corners, so the shortest way may too.
    shortest_m = shortest_ways_m(places, shapely.buffer(fields, -1.5, join_style="mitre"))
    return np.array(routes_m), shortest_m[numbers[::2], numbers[1::2]]


def main() -> None:
    settings = load_settings()
    grids = [grid([70] * 3, [70] * 3, gap_m) for gap_m in (5, 10, 15, 20, 28)] + [*map(random_grid, range(GRIDS))]
    routes_m, shortest_m = np.hstack([routes_and_shortest_m(fields, settings, PLANS) for fields in grids])
    over_m = routes_m - DETOUR * shortest_m - TURNING_M
    print(
        f"{len(routes_m)} routes on {len(grids)} grids are {routes_m.sum() / shortest_m.sum():.2f} times the shortest "
        f"ways. {np.sum(over_m > 0)} are over {DETOUR} times theirs plus {TURNING_M:g} m. "
        f"The worst is {over_m.max():+.0f} m from that limit."
    )


if __name__ == "__main__":
    main()
