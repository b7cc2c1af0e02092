"""Self-contained HTML pages."""

import base64
import io
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from acres_ros.core.files import PACKAGE


def data_url(figure: Figure, also_to: Path | None = None, dpi: int = 130) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=dpi)
    if also_to:
        also_to.write_bytes(picture.getvalue())
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()


def render_page(template: str, **values: object) -> str:
    """Every value is escaped."""
    return (
        jinja2.Environment(loader=jinja2.FileSystemLoader(PACKAGE), autoescape=True)
        .get_template(template)
        .render(values)
    )
