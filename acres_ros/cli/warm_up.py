"""Does what the first graph on the demo farm would wait for, with no ROS. `make demo` runs it during the set-up."""

from acres_ros.logs.drive import Drive
from acres_ros.runtime.resolving import resolve
from acres_ros.runtime.task import DEFAULT_TASK, arguments_for


def warm_up() -> None:
    result = (drive := Drive(resolve(arguments_for(DEFAULT_TASK, {})))).run()
    drive.reporting.reporter.page(result)
    episode = drive.mission.episode(drive.plan)
    episode.run_in_python()  # It calls each stage alone, as the nodes do.
    episode.world.compile()
    episode.run(2)


if __name__ == "__main__":
    warm_up()
