"""A mission's arguments, the same for `acres run`, `acres launch`, `ros2 launch` and the nodes' parameters."""

import csv
import io
import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.fields import FieldInfo

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.settings import checked

DEMOS = DEMO, DEMO_HILLS = "demo", "demo_hills"
ALL = "all"
EXTERNAL, GAZEBO, HERE = "external", "gazebo", "here"
AUTO, IF_SCAN = "auto", "if_scan"


def _namespace(text: str) -> str:
    if text.strip("/") and not re.fullmatch(r"(/[A-Za-z_]\w{0,63}){1,3}", "/" + text.strip("/"), re.ASCII):
        raise ValueError("it takes letters, digits and underscores, and no digit first")
    return text.strip("/")


Namespace = Annotated[str, AfterValidator(_namespace)]


class Named(BaseModel):
    """Arguments that are given by name, as text."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def offered(cls) -> dict[str, FieldInfo]:
        """Those that a launch takes."""
        return dict(cls.model_fields)

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        for name in given:
            if name not in cls.model_fields:
                raise unknown("argument", name, cls.offered())
        return checked(cls, given, "argument")


_OF_GRAPHS = ("composed", "rate", "sim", "bridge", "shield", "namespace", "serve", "foxglove", "use_sim_time")


class Arguments(Named):
    """Those of every task. A task may add its own in a subclass."""

    task: str = Field(description="The task's name, or its module:Class")
    farm: str = Field(
        DEMO, min_length=1, description="demo, demo_hills, a built farm's folder, or source files, comma-separated"
    )
    fields: str = Field("", description="Field names, comma-separated, or all; by default the field nearest home")
    vehicle: str = Field(
        "ranger", min_length=1, description="ranger, tractor, small_robot, skid_robot, combine, or a vehicle file"
    )
    planner: str = Field("optimal", description="The task's planner")
    driver: str = Field(
        "reference", description="reference, precise, module:Class, an entry point's name or policy.onnx"
    )
    condition: str = Field("dry", description="dry, wet, hardware_shift or gnss_degraded")
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of the sensor noise")
    scenario: str = Field("", description="Unmapped things: a file, a shipped name such as parked_truck, or random")
    start: str = Field("", description="LON,LAT,HEADING_DEG, or here with an outside vehicle; by default home")
    resume: str = Field("", description="The folder of an interrupted mission, to go on with what it has left")
    out: str = Field("", description="Folder for the results; by default a new one under out/")
    config: str = Field("", description="A YAML file, or YAML in braces, laid over the default settings")
    composed: bool = Field(True, description="All nodes in one process; false gives one process a node")
    rate: float = Field(0.0, ge=0, description="0 is lockstep at full speed, 1 is real time, others pace the lockstep")
    sim: Literal["embedded", "external", "gazebo"] = Field(
        "embedded", description="embedded, gazebo, or external for your own simulator or vehicle"
    )
    bridge: str = Field("", description="A YAML file of an outside vehicle's interface, names and sensor mounts")
    shield: Literal["auto", "if_scan", "off"] = Field(
        "auto", description="if_scan shields with no scenario, off does not; auto is if_scan for cmd_vel in real time"
    )
    namespace: Namespace = Field("", description="Moves every node and topic")
    serve: bool = Field(False, description="Stay up, and take missions through the run_mission action")
    foxglove: bool = Field(False, description="Serve a live view for Foxglove on loopback")
    use_sim_time: bool = Field(False, description="The nodes' ROS clocks follow the graph's clock topic")

    @classmethod
    def offered(cls) -> dict[str, FieldInfo]:
        return {name: field for name, field in cls.model_fields.items() if name != "task"}

    @classmethod
    def offered_in_batch(cls) -> dict[str, FieldInfo]:
        return {name: field for name, field in cls.offered().items() if name not in _OF_GRAPHS}

    def field_names(self) -> list[str]:
        return names_in(self.fields)

    def machine_names(self) -> list[str]:
        """Those of a team. A machine that works alone has none."""
        return []

    def of_machine(self, name: str) -> Self:
        """With that machine's driver."""
        return self

    @property
    def is_external(self) -> bool:
        """Whether the bridge stands for the vehicle."""
        return self.sim in (EXTERNAL, GAZEBO)

    @property
    def is_real_time(self) -> bool:
        return self.rate == 1

    def breakable_names(self) -> list[str]:
        """The machines that a scenario may stop for good."""
        return self.machine_names()

    @property
    def is_shielded(self) -> bool:
        return bool(self.scenario or self.machine_names()) or self.shield == IF_SCAN

    @property
    def visits_points(self) -> bool:
        """Whether the supervisor announces arrivals, and takes releases."""
        return False

    @property
    def is_supervised(self) -> bool:
        """Whether a supervisor answers each step with a directive."""
        return False

    @property
    def recovers(self) -> bool:
        """Whether that supervisor needs only the route, and has a node of its own. Any other runs in the planner's."""
        return False

    def in_result(self) -> dict[str, object]:
        """Those that only some results name."""
        return {"scenario": self.scenario} if self.is_shielded else {}

    def for_another_mission(self) -> Self:
        """Without those that describe only this one, for the goals of a serving graph.

        An outside vehicle starts where it stands.
        """
        return self.model_copy(update={"start": HERE if self.is_external else self.start, "resume": ""})

    def _of_the_task(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.offered_in_batch() if name != "out"}

    def of_equipment(self) -> dict[str, object]:
        """Those of a graph that an outside vehicle's equipment needs, so that a resumed mission must keep them."""
        return {}

    def of_mission(self) -> dict[str, object]:
        """Those that can change the result."""
        of_graph = {"sim": self.sim, "rate": float(self.is_real_time), "shield": self.shield}
        return {"task": self.task, **self._of_the_task(), **of_graph, **self.of_equipment()}

    def command(self) -> str:
        """The command that runs this mission again."""
        values = self._of_the_task().items()
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in values if value or name == "seed"]
        return shlex.join(["acres", "run", self.task, *flags])


class TeamArguments(Arguments):
    """Of a task that can have several machines."""

    drivers: str = Field("", description="With several machines: NAME=DRIVER, comma-separated, for those with another")

    def given_drivers(self) -> dict[str, str]:
        pairs = (each.partition("=") for each in self.drivers.split(",") if each.strip())
        return {name.strip(): driver.strip() for name, _, driver in pairs}

    def usual_driver(self, name: str) -> str:
        return self.driver

    def of_machine(self, name: str) -> Self:
        return self.model_copy(update={"driver": self.given_drivers().get(name) or self.usual_driver(name)})

    def check_team(self) -> None:
        names = self.machine_names()
        if self.drivers and not names:
            raise BadInput("`drivers` is for several machines. Give the driver of a single one as `driver`.")
        for name, driver in self.given_drivers().items():
            if name not in names:
                raise unknown("machine", name, names)
            if not driver:
                raise BadInput(f"`drivers` names no driver for {name}. Write it as {name}=precise.")
        unfit = {
            f"sim:={self.sim}": self.is_external,
            "rate:=1": self.is_real_time,
            "shield:=off": self.shield == "off",
            **{name: getattr(self, name) for name in ("serve", "start", "resume")},
        }
        for what in (what for what, is_given in unfit.items() if is_given and names):
            raise BadInput(
                f"Several machines run from their bays, shielded, in our simulator's lockstep. Leave out {what}."
            )


def names_in(text: str) -> list[str]:
    """A name that holds a comma is given in double quotes."""
    (cells,) = csv.reader([" ".join(unicodedata.normalize("NFC", text).split())], skipinitialspace=True)
    names = [cell.strip() for cell in cells if cell.strip()]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise BadInput(f"{repeated[0]!r} is listed twice.")
    return names


def listed(names: Iterable[str]) -> str:
    """The value of `fields` that names these fields."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(names)
    return text.getvalue()
