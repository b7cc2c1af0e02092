"""Self-contained HTML pages."""

import base64
import io
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from acres_ros.core.files import PACKAGE

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def data_url(figure: "Figure", also_to: Path | None = None, dpi: int = 130) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=dpi)
    if also_to:
        also_to.write_bytes(picture.getvalue())
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()


def _plotly_js() -> str:
    """It is read from plotly's folder, since importing that package takes longer than making a page."""
    package = find_spec("plotly")
    assert package and package.origin, "plotly is a requirement"
    return (Path(package.origin).with_name("package_data") / "plotly.min.js").read_text("utf-8")


def render_page(template: str, **values: object) -> str:
    """Every value is escaped. A template may call `plotly_js()` for the text of that library."""
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(PACKAGE), autoescape=True)
    environment.globals["plotly_js"] = _plotly_js
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(template).render(values)
