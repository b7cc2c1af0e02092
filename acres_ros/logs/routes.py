"""Routes and the recovery harness's directives, to and from messages."""

import json
from typing import Any

import numpy as np

from acres_ros.control.supervisor import Arrival, Directive
from acres_ros.farm.terrain import FLAT, Terrain, heights_at
from acres_ros.geometry.paths import points_of
from acres_ros.geometry.poses import Pose
from acres_ros.logs.cdr import TYPES, decode, encode, header, serialised, without_stamp
from acres_ros.logs.cdr_template import STAMP, CdrTemplate, Steps, stamp_of
from acres_ros.logs.messages import encode_pose, geometry
from acres_ros.routing.route import Leg, LegKind, Route
from acres_ros.runtime import topics
from acres_ros.runtime.topics import MAP_FRAME, Messages

_PATH_STRIDE = 4  # The path for viewers takes one point in this many
_ARRIVAL = "acres-arrival-1"


def _message_of(route: Route, step: int) -> Any:
    return TYPES[topics.ROUTE.type](
        header=header(step, MAP_FRAME),
        x_m=route.points[:, 0].copy(),
        y_m=route.points[:, 1].copy(),
        direction=route.directions,
        speed_limit_mps=route.speed_limits_mps,
        legs=[TYPES["acres_msgs/msg/RouteLeg"](*leg) for leg in route.legs],
        planned_time_s=route.planned_time_s,
        planned_objective_j=route.planned_objective_j,
        time_limit_s=route.time_limit_s,
    )


def _route_of(message: Any) -> Route:
    return Route(
        points=np.column_stack([message.x_m, message.y_m]),
        directions=message.direction,
        speed_limits_mps=message.speed_limit_mps,
        legs=[Leg(LegKind(leg.kind), leg.field, leg.end_m) for leg in message.legs],
        planned_time_s=message.planned_time_s,
        planned_objective_j=message.planned_objective_j,
        time_limit_s=message.time_limit_s,
    )


def encode_route(route: Route, step: int = 0, terrain: Terrain = FLAT) -> Messages:
    """Stamped with the step from which it holds."""
    path = route.path[::_PATH_STRIDE]
    columns = zip(*(path[name] for name in Pose._fields), heights_at(terrain, points_of(path)), strict=True)
    poses = [geometry("PoseStamped", header(0, MAP_FRAME), encode_pose(Pose(*pose), z_m)) for *pose, z_m in columns]
    drawn = encode(topics.PATH, header=header(step, MAP_FRAME), poses=poses)
    return {topics.ROUTE: serialised(_message_of(route, step)), topics.PATH: drawn}


def decode_route(data: bytes) -> Route:
    return _route_of(decode(topics.ROUTE, data))


def encode_silence(step: Steps) -> Any:
    """The directive that says nothing."""
    return _SILENCE.write(*stamp_of(step))


def encode_directive(step: int, directive: Directive) -> bytes:
    return encode_silence(step) if directive == _NO_NEWS else _encoded(step, directive)


def _encoded(step: int, directive: Directive) -> bytes:
    decision = {"format": _ARRIVAL, **directive.arrival._asdict()} if directive.arrival else directive.decision
    return encode(
        topics.DIRECTIVE,
        header=header(step, ""),
        hold=directive.hold,
        ends=directive.ends,
        route=[_message_of(directive.route, 0)] if directive.route else [],
        decision=json.dumps(decision) if decision else "",
    )


_NO_NEWS = Directive()
_NOTHING = _encoded(0, _NO_NEWS)
_SILENCE = CdrTemplate(topics.DIRECTIVE, _NOTHING, STAMP)


def directive_in(messages: Messages) -> Directive:
    if without_stamp(messages.get(topics.DIRECTIVE, _NOTHING)) == without_stamp(_NOTHING):
        return _NO_NEWS
    message = decode(topics.DIRECTIVE, messages[topics.DIRECTIVE])
    route, decision = next(map(_route_of, message.route), None), json.loads(message.decision or "null")
    if decision and decision["format"] == _ARRIVAL:
        return Directive(message.hold, message.ends, route, arrival=Arrival(*map(decision.get, Arrival._fields)))
    return Directive(message.hold, message.ends, route, decision)


def encode_arrival(step: int, directive: Directive) -> Messages:
    if not directive.arrival:
        return {}
    return {topics.ARRIVAL: encode(topics.ARRIVAL, header=header(step, MAP_FRAME), **directive.arrival._asdict())}


def encode_news(step: int, directive: Directive, terrain: Terrain) -> Messages:
    decision, route = directive.decision, directive.route
    documents = encode_documents(step, decision["report"], decision["menu"]) if decision else {}
    return documents | encode_arrival(step, directive) | (encode_route(route, step + 1, terrain) if route else {})


def encode_documents(step: int, report: dict[str, Any], menu: dict[str, Any]) -> Messages:
    documents = {topics.REPORT: report, topics.MENU: menu}
    return {topic: encode(topic, header=header(step, ""), json=json.dumps(each)) for topic, each in documents.items()}
