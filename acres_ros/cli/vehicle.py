"""`acres vehicle`."""

from typing import Annotated, Any

import typer

from acres_ros.cli.missions import option

vehicle_app = typer.Typer(help="Look at a vehicle's values.", no_args_is_help=True)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return f"{value:.6g}" if isinstance(value, float) else str(value).lower()


@vehicle_app.command()
def show(
    vehicle: Annotated[str, typer.Argument(help="ranger, combine, tractor, small_robot, skid_robot, or a file")],
    config: str = option("config"),
) -> None:
    """Print each value of a vehicle, and where it came from."""
    from acres_ros.core.text_tables import TextTable
    from acres_ros.runtime.settings import settings_with
    from acres_ros.runtime.task import read_config
    from acres_ros.vehicle.files import terms, vehicle_values

    settings_with(changes := read_config(config), vehicle)  # Refuses what a mission would.
    values = vehicle_values(vehicle, changes)
    rows = [[name, _shown(value), source] for name, (value, source) in values.items()]
    print(TextTable(f"Vehicle {vehicle}", ["Name", "Value", "Source"], rows).plain())
    if any(source.startswith("derived") for _, source in values.values()):
        print(TextTable("\nTerms in the rules", ["Name", "Rule"], [*map(list, terms().items())]).plain())
