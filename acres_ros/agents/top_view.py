"""A picture of a vehicle on its route, from above."""

import numpy as np
from PIL import Image, ImageDraw

from acres_ros.control.drivers.observations import paint
from acres_ros.core.records import Bytes, Floats
from acres_ros.farm.ground import CLASSES, Ground
from acres_ros.geometry.boxes import Box, corners_of
from acres_ros.routing.route import Route
from acres_ros.sim.state import Truth
from acres_ros.vehicle.body import Vehicle, plan_box

_PIXELS, _PIXEL_M = 400, 0.15
_COLOURS = [(196, 178, 146), (222, 232, 205), (178, 208, 130), (124, 172, 84), (70, 70, 76), (124, 172, 84)]
_PALETTE = np.resize(np.array(_COLOURS, np.uint8), (256 * CLASSES, 3))  # The same in each soil zone


def top_view(ground: Ground, vehicle: Vehicle, route: Route, truth: Truth) -> Bytes:
    """North is up."""
    pixels, centre = np.empty((_PIXELS, _PIXELS, 3), np.uint8), np.array([truth.x_m, truth.y_m])
    paint(ground, _PALETTE, Box(truth.x_m, truth.y_m, 0.0, 1.0, 0.0, 0.0), _PIXEL_M, 0.5, pixels)

    def placed(points: Floats) -> list[float]:
        return ((points - centre) * (1, -1) / _PIXEL_M + _PIXELS / 2).ravel().tolist()

    draw = ImageDraw.Draw(picture := Image.fromarray(pixels))
    draw.line(placed(route.points), (40, 90, 200), 2)
    corners = corners_of(plan_box(vehicle.packed(), truth.x_m, truth.y_m, truth.yaw_rad))
    draw.polygon(placed(corners), (200, 50, 40))
    draw.line(placed(corners[[0, 3]]), (255, 230, 80), 3)
    return np.array(picture)
