"""What a report's page holds, read without a browser, and what the tests of reports share."""

import base64
import json
import re

import numpy as np
from lxml import html

from acres_ros.control.drivers.base import Driver
from acres_ros.control.drivers.reference import ReferenceDriver

NAMES = ["<script>", "</script><b>x</b>", "$x$ &amp; %{y}"]


class Straight(Driver):
    """It never steers."""

    def follow(self, route):
        self.reference = ReferenceDriver(self.settings, self.ground)
        self.reference.follow(route)

    def step(self, senses, ranges_m, request):
        self.reference.step(senses, ranges_m, request)
        request.steering.cmd, request.ulc.cmd = 0.0, 3.0


def _unpacked(value):
    return np.frombuffer(base64.b64decode(value["float32"]), "<f4") if "float32" in value else value


class Report:
    def __init__(self, folder_or_text):
        is_text = isinstance(folder_or_text, str)
        self.source = folder_or_text if is_text else (folder_or_text / "report.html").read_text("utf-8")
        self.tree = html.fromstring(re.sub(r"<script>.*?</script>", "", self.source, flags=re.DOTALL))
        self.data = json.loads(self.tree.get_element_by_id("data").text, object_hook=_unpacked)
        self.verdict = self.tree.get_element_by_id("verdict").text_content()

    def rows(self, table):
        """The step to which each one jumps, and its words."""
        rows = self.tree.xpath(f"//table[@id='{table}']//tr[.//button]")
        return [(int(row.find(".//button").get("data-step")), " ".join(row.xpath("*//text()"))) for row in rows]

    @property
    def moment(self):
        """The step and the machine of the verdict's jump."""
        (button,) = self.tree.xpath("//div[contains(@class, 'verdict')]//button")
        return int(button.get("data-step")), int(button.get("data-machine"))

    def layers(self, name):
        return [layer for layer in self.data["map"]["layers"] if layer["name"] == name]

    def chart(self, title, machine=0):
        (chart,) = (each for each in self.data["machines"][machine]["charts"] if each["title"] == title)
        return chart

    def states(self, title, machine=0):
        """Each with its first step."""
        chart = self.chart(title, machine)
        names = (chart["states"][int(value)]["name"] for value in chart["values"])
        return list(zip(chart["steps"].astype(int).tolist(), names, strict=True))


def data_of(folder):
    """All that the map and the charts show, as text."""
    return Report(folder).tree.get_element_by_id("data").text
