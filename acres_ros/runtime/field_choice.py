"""The fields that a mission's `fields` argument means, for a task that drives round them."""

from shapely import LineString, Point

from acres_ros.core.console import say
from acres_ros.core.errors import BadInput
from acres_ros.farm.model import Farm, Field
from acres_ros.runtime.arguments import ALL, listed


def scoutable_fields(farm: Farm) -> list[Field]:
    scoutable = [field for field in farm.fields if field.scoutable]
    if not scoutable:
        reasons = sorted({str(field.reason) for field in farm.fields})
        cause = next((f" {note}" for note in farm.notes if note.startswith("No drivable")), "")
        raise BadInput(f"No field of {farm.name} can be scouted: {'; '.join(reasons)}.{cause}")
    return scoutable


def chosen_fields(farm: Farm, names: list[str]) -> list[Field]:
    if not names:
        return [min(scoutable_fields(farm), key=lambda field: Point(farm.home[:2]).distance(LineString(field.loop)))]
    if names == [ALL] and any(field.id == ALL for field in farm.fields):
        say(f"note: the farm has a field named {ALL!r}, so only that one is meant")
    elif names == [ALL]:
        if left_out := [field.id for field in farm.fields if not field.scoutable]:
            say(f"note: these fields cannot be scouted, and are left out: {listed(left_out)}")
        return scoutable_fields(farm)
    return [farm.field(name) for name in names]
