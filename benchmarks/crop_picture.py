"""The crop of a harvest in a picture, for benchmarks that draw what they have left standing."""

import math

from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.transforms import Affine2D

from acres_ros.runtime.figures import MOST_PIXELS
from acres_ros.tasks.harvest.crop_layers import STANDS
from acres_ros.tasks.harvest.fields.crop import CELL_M, Crop, Stand

STAND_COLOURS = ListedColormap(["#00000000", *(colour for _, colour in STANDS.values())])


def draw_crop(axes: Axes, crop: Crop) -> None:
    for field, window in enumerate(crop.windows):
        stride, limits = math.ceil(max(window.height, window.width) / MOST_PIXELS), axes.axis()
        extent = (
            window.west_m,
            window.west_m + window.width * CELL_M,
            window.south_m,
            window.south_m + window.height * CELL_M,
        )
        turned = Affine2D().rotate(math.atan2(window.sin_yaw, window.cos_yaw)) + axes.transData
        cells = crop.stands(field)[::stride, ::stride]
        axes.imshow(
            cells,
            STAND_COLOURS,
            vmin=-0.5,
            vmax=len(Stand) - 0.5,
            origin="lower",
            extent=extent,
            transform=turned,
            zorder=1.5,
            interpolation_stage="rgba",
        )
        axes.axis(limits)
