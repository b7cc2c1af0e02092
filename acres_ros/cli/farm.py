"""`acres farm`."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from acres_ros.farm.model import Farm

farm_app = typer.Typer(help="Build a farm's map products and look at them.", no_args_is_help=True)

Config = Annotated[str, typer.Option(help="A YAML file, or YAML in braces, laid over the default settings")]
Vehicle = Annotated[str, typer.Option(help="A name or a file. One that is larger than the Ranger needs its own farm.")]


def _areas(farm: "Farm") -> str:
    from acres_ros.core.text_tables import TextTable
    from acres_ros.farm.store import summary_of

    fields = summary_of(farm)["fields"]
    rows = [[each["id"], f"{each['area_ha']:9.2f}", each["crop"]] for each in fields]
    title = f"{sum(each['area_ha'] for each in fields):.2f} ha in all"
    return f"\n{TextTable(title, ['Field', 'Area (ha)', 'Crop'], rows).plain()}\n"


def _describe(farm: "Farm", folder: Path, areas: str = "") -> None:
    from acres_ros.farm.relief import relief_in_words
    from acres_ros.farm.store import MAP_GEOJSON, MAP_PICTURE
    from acres_ros.runtime.arguments import listed

    scoutable = [field.id for field in farm.fields if field.scoutable]
    print(f"{farm.name}: {len(scoutable)} of {len(farm.fields)} fields can be scouted. Hash {farm.hash}.")
    print(f"Fields: {listed(scoutable) or 'none'}")
    if areas:
        print(areas)
    if farm.has_elevation:
        print(relief_in_words(farm))
    for line in (*farm.notes, *(f"Field {f.id} cannot be scouted: {f.reason}." for f in farm.fields if f.reason)):
        print(f"- {line}")
    print(f"Map: {folder / MAP_PICTURE}\nFor QGIS: {folder / MAP_GEOJSON}")


class Unmapped(StrEnum):
    NEAR = "near"
    VERGE = "verge"
    BLOCKED = "blocked"


class Heights(StrEnum):
    METRES = "metres"
    FEET = "feet"
    DECIMETRES = "decimetres"
    CENTIMETRES = "centimetres"


@farm_app.command()
def build(
    sources: Annotated[
        list[str],
        typer.Argument(help="Files or folders of fields, roads, obstacles, soil or elevation; or demo or demo_hills"),
    ],
    out: Annotated[Path, typer.Option(help="The folder to build into")],
    home: Annotated[str, typer.Option(metavar="LON,LAT[,HEADING]", help="The heading is in compass degrees")] = "",
    crs: Annotated[str, typer.Option(help="For files that name none: such as EPSG:25832, or latlon if swapped")] = "",
    name_column: Annotated[str, typer.Option(help="The column of field names")] = "",
    crop_column: Annotated[str, typer.Option(help="The column of crops")] = "",
    heights: Annotated[
        Heights | None, typer.Option(help="The unit of elevation, for a file that does not state it")
    ] = None,
    unmapped: Annotated[Unmapped | None, typer.Option(help="Which unmapped ground is open; by default near")] = None,
    around: Annotated[
        str, typer.Option(metavar="LON,LAT,RADIUS_M", help="Only the fields that reach this circle")
    ] = "",
    vehicle: Vehicle = "ranger",
    config: Config = "",
) -> None:
    """Build lanes, loops and ground classes from a farm's files."""
    from acres_ros.farm.readers.options import parse_options
    from acres_ros.runtime.farms import build_sources, farm_settings

    options = parse_options(home, around, crs, name_column, crop_column, heights or "")
    settings = farm_settings(vehicle, config, unmapped.value if unmapped else "")
    _describe(*build_sources(sources, out, settings, options))


@farm_app.command()
def show(
    farm: Annotated[
        str, typer.Argument(help="demo, demo_hills, a built farm's folder, or sources separated by commas")
    ],
    out: Annotated[Path | None, typer.Option(help="A folder for the maps; by default they stay with the farm")] = None,
    vehicle: Vehicle = "ranger",
    config: Config = "",
) -> None:
    """List a farm's fields, areas, repairs and assumptions. Its map is given as a picture and as GeoJSON."""
    from acres_ros.core.outputs import Output
    from acres_ros.farm.store import MAPS, read_farm
    from acres_ros.runtime.building import write_maps
    from acres_ros.runtime.farms import built_folder, farm_settings, source_paths

    settings = farm_settings(vehicle, config)
    with ExitStack() as resources:
        output = resources.enter_context(Output(out, MAPS, source_paths(farm))) if out else None
        built = read_farm(folder := built_folder(farm, settings))
        if not (output or all((folder / name).exists() for name in MAPS)):
            output = resources.enter_context(Output(folder, MAPS))
        if output:
            write_maps(built, output.draft)
            output.commit()
    _describe(built, out or folder, _areas(built))
