"""The two small robots on a real farm: each scoutable field alone and all together, with both drivers.

python benchmarks/vehicles.py FARM
"""

import sys

from acres_ros.core.text_tables import TextTable
from acres_ros.runtime.arguments import ALL, listed
from acres_ros.runtime.field_choice import scoutable_fields
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.status import Status
from acres_ros.runtime.task import arguments_for


def figures(farm: str, vehicle: str, driver: str) -> list[str]:
    given = {"farm": farm, "vehicle": vehicle, "driver": driver}
    fields = scoutable_fields(resolve(arguments_for("scouting", given)).farm)
    complete, worst_m, per_m = 0, 0.0, []
    for names in (*(listed([field.id]) for field in fields), ALL):
        mission = resolve(arguments_for("scouting", given | {"fields": names}))
        (episode := mission.episode(mission.plan())).run()
        complete += episode.judge.state.status == Status.COMPLETE
        worst_m = max(worst_m, episode.judge.state.cross_track_max_m)
        per_m.append(episode.truth.fuel_j / episode.truth.distance_m)
    return [vehicle, driver, f"{complete} of {len(per_m)}", f"{worst_m:.2f}", f"{min(per_m):.0f} to {max(per_m):.0f}"]


if __name__ == "__main__":
    rows = [
        figures(sys.argv[1], vehicle, driver)
        for vehicle in ("small_robot", "skid_robot")
        for driver in ("reference", "precise")
    ]
    header = ["Vehicle", "Driver", "Complete", "Largest error (m)", "J a metre"]
    print(TextTable(f"Missions on {sys.argv[1]}", header, rows).plain())
