"""The two pictures of a stop. They show only what the vehicle knows."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from acres_ros.core.records import Floats
from acres_ros.farm.picture import draw_farm
from acres_ros.geometry.boxes import corners_of
from acres_ros.geometry.paths import points_of
from acres_ros.llm.tools import Picture
from acres_ros.recovery.scene import Scene
from acres_ros.vehicle.body import plan_box

_ROUTE, _THING, _VEHICLE = "#1f6fc4", "#d1242f", "#111111"


def _draw(axes: Axes, scene: Scene, seen_from: Floats | None) -> None:
    """With `seen_from`, a matrix, in the vehicle's frame."""

    def placed(points: Floats) -> Floats:
        return (points if seen_from is None else (points - scene.pose[:2]) @ seen_from).T

    box, route = plan_box(scene.context.shield.vehicle, *scene.pose), scene.route
    ahead = points_of(route.path[scene.index : route.index_at(scene.progress_m + 4 * scene.context.settings.view_m)])
    axes.plot(*placed(ahead), color=_ROUTE, linewidth=1.5, label="route")
    corners = corners_of(box)
    axes.fill(*placed(corners), color=_VEHICLE, label="vehicle", zorder=5)
    axes.plot(*placed(corners[[0, 3]]), color="#ffd400", linewidth=3, label="its front", zorder=6)
    returns = np.vstack([np.empty((0, 2)), *(each.points for each in scene.sightings)])
    axes.plot(*placed(returns), ".", color=_THING, markersize=4, label="not on the map", zorder=7)


def _picture(figure: Figure) -> Picture:
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=8)
    figure.savefig(png := io.BytesIO(), format="png", dpi=100)
    return Picture(png.getvalue())


def map_picture(scene: Scene, radius_m: float) -> Picture:
    figure, (x_m, y_m, _) = Figure(figsize=(5.6, 6), layout="constrained"), scene.pose
    axes = figure.subplots()
    draw_farm(axes, scene.context.farm, (x_m - radius_m, y_m - radius_m, x_m + radius_m, y_m + radius_m))
    _draw(axes, scene, None)
    return _picture(figure)


def lidar_picture(scene: Scene, radius_m: float) -> Picture:
    """The vehicle points up."""
    figure, yaw_rad = Figure(figsize=(5.6, 6), layout="constrained"), scene.pose.yaw_rad
    axes = figure.subplots()
    axes.plot(*scene.scan_points(), ".", color="#8a8a8a", markersize=2, label="scan")
    _draw(axes, scene, np.array([[np.sin(yaw_rad), np.cos(yaw_rad)], [-np.cos(yaw_rad), np.sin(yaw_rad)]]))
    axes.set(
        xlim=(-radius_m, radius_m), ylim=(-radius_m, radius_m), aspect="equal", xlabel="right (m)", ylabel="ahead (m)"
    )
    axes.grid(alpha=0.3)
    return _picture(figure)
