"""`acres export`."""

from acres_ros.cli.logs import FarmOfBag, Log, OwnTask, fail_if_cut
from acres_ros.cli.missions import option
from acres_ros.core.outputs import out_folder


def export(log: Log, farm: FarmOfBag = "", task: OwnTask = "", out: str = option("out")) -> None:
    """Write a log's route as WGS84 GeoJSON and its steps as CSV."""
    from acres_ros.logs import exporting
    from acres_ros.logs.mission_log import LoggedMission

    exporting.export(logged := LoggedMission(log, farm, task), folder := out_folder(out, "export"))
    print(f"Route: {folder / exporting.ROUTE}\nSteps: {folder / exporting.STEPS}")
    fail_if_cut(logged.log.shortfall())
