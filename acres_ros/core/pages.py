"""Self-contained HTML pages."""

import base64
import io
import marshal
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
from jinja2.bccache import Bucket

from acres_ros.core.cache import remembered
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


class _Compiled(jinja2.BytecodeCache):
    def get_bucket(self, environment: jinja2.Environment, name: str, filename: str | None, source: str) -> Bucket:
        def compiled() -> bytes:
            return marshal.dumps(environment.compile(source, name, filename))

        bucket = Bucket(environment, name, "")
        bucket.code = marshal.loads(
            remembered("pages", compiled, source, filename or "", jinja2.__version__, sys.version)
        )
        return bucket


def render_page(template: str, **values: object) -> str:
    """Every value is escaped. A template may call `plotly_js()` for the text of that library."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(PACKAGE), autoescape=True, bytecode_cache=_Compiled()
    )
    environment.globals["plotly_js"] = _plotly_js
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template(template).render(values)
