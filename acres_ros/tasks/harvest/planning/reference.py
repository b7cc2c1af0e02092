"""The reference's plan of a whole job in the dry, and the plans that stand in where the usual one will not do."""

import math
from contextlib import suppress
from typing import NamedTuple

from acres_ros.routing.route import NoRoute
from acres_ros.tasks.harvest.planning.detours import DetourPlanner
from acres_ros.tasks.harvest.planning.relief import ReliefPlanner
from acres_ros.tasks.harvest.planning.settings import PassSettings
from acres_ros.tasks.harvest.planning.survey import FieldSurvey
from acres_ros.tasks.harvest.planning.trip_planner import Outlook, PlanningInputs


class Reference(NamedTuple):
    inputs: PlanningInputs
    trips: DetourPlanner
    outlook: Outlook


def _drafted(survey: FieldSurvey, inputs: PlanningInputs) -> DetourPlanner:
    kind = ReliefPlanner if inputs.has_carts else DetourPlanner
    return kind(survey.skills(), inputs, survey.forecast(math.inf), is_naive=False)


def _planned(survey: FieldSurvey, inputs: PlanningInputs) -> Reference:
    return Reference(inputs, trips := _drafted(survey, inputs), trips.outlook())


def _on_level_ground(survey: FieldSurvey, inputs: PlanningInputs, settings: PassSettings) -> Reference:
    """If the usual trips fail, it tries shorter stages, then other care in the openings, and then a careful plan."""
    trips = _drafted(survey, inputs)
    try:
        return Reference(inputs, trips, trips.outlook())
    except NoRoute:
        for other in (
            *(inputs._replace(stage_scale=scale) for scale in settings.stage_scales if scale < 1),
            *(inputs._replace(first_care=care) for care in range(1, len(settings.cares))),
            inputs._replace(is_careful=True),
        ):
            with suppress(NoRoute):
                return _planned(survey, other)
        raise


def _on_hills(survey: FieldSurvey, inputs: PlanningInputs, settings: PassSettings) -> Reference:
    """The machine may not get backwards out of a swath, so its tank must never fill in one.

    A plan in which it could is made again with shorter stages. A careful plan takes longer to drive, so it stands in
    only where those will not do, or leave too much.
    """
    careful = inputs._replace(is_careful=True)
    for scale in settings.stage_scales:
        with suppress(NoRoute):
            if not (usual := _planned(survey, inputs._replace(stage_scale=scale))).trips.may_fill_hemmed_in():
                break
    else:
        return _planned(survey, careful)
    if usual.trips.left_share > inputs.most[0]:
        with suppress(NoRoute):
            return min(usual, _planned(survey, careful), key=lambda plan: plan.trips.left_share)
    return usual


def reference_plan(survey: FieldSurvey, inputs: PlanningInputs, settings: PassSettings) -> Reference:
    if inputs.is_careful:
        return _planned(survey, inputs)
    return (_on_hills if inputs.hills else _on_level_ground)(survey, inputs, settings)
