"""The reference driver's cross-track error on the second lap of each demo loop, both ways, at two steering rates."""

from dataclasses import replace

import numpy as np

from acres_ros.farm.model import Farm
from acres_ros.farm.store import read_farm
from acres_ros.geometry.paths import Stretch
from acres_ros.geometry.poses import Pose
from acres_ros.routing.assembly import DraftLeg, assemble
from acres_ros.routing.route import LegKind
from acres_ros.runtime.farms import built_folder
from acres_ros.runtime.settings import Settings, settings_with
from acres_ros.tasks.scouting.probes import Start, episode_of

_STEPS = 20_000


def lap_errors_m(farm: Farm, settings: Settings) -> list[tuple[float, float]]:
    """The largest and the RMS error of each second lap that is driven to its end."""
    errors = []
    for field in farm.fields:
        for lap in (field.loop, field.loop[::-1]):
            lines = (lap, lap, lap[:30])
            legs = [DraftLeg(LegKind.RETURN, "", [Stretch(line, 1)]) for line in lines]
            route = replace(assemble(legs, farm.ground, settings.routing), time_limit_s=np.inf)
            first = route.path[0]
            start = Start(route, "dry", 0, Pose(first.x_m, first.y_m, first.yaw_rad))
            state = episode_of(farm, settings, start).traced(_STEPS)["state"]
            from_m, to_m = (leg.end_m for leg in route.legs[:2])
            if state["progress_m"][-1] > to_m:
                errors_m = state["cross_track_m"][(state["progress_m"] >= from_m) & (state["progress_m"] <= to_m)]
                errors.append((np.abs(errors_m).max(), np.sqrt(np.mean(errors_m**2))))
    return errors


def main() -> None:
    for rate_dps in (171.9, 100.0):
        settings = settings_with({"driver": {"steering_rate_dps": rate_dps}, "routing": {"home_slow_m": 0}})
        errors = np.array(lap_errors_m(read_farm(built_folder("demo", settings)), settings))
        largest_m, rms_m = np.median(errors, axis=0)
        print(
            f"{rate_dps:5.1f} deg/s, {len(errors)} laps: median largest error {largest_m:.2f} m, "
            f"median RMS {rms_m:.2f} m, worst {errors.max():.2f} m"
        )
    print("specified at 171.9 deg/s, 118 laps: median largest error 0.89 m, median RMS 0.31 m")


if __name__ == "__main__":
    main()
