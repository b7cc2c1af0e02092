"""A mission's arguments, the same for `acres run`, `acres launch`, `ros2 launch` and the nodes' parameters."""

import csv
import io
import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.fields import FieldInfo

from acres_ros.core.errors import BadInput, unknown
from acres_ros.core.settings import checked

DEMO, ALL = "demo", "all"
EMBEDDED, EXTERNAL = "embedded", "external"


def _namespace(text: str) -> str:
    if text.strip("/") and not re.fullmatch(r"(/[A-Za-z_]\w{0,63}){1,3}", "/" + text.strip("/"), re.ASCII):
        raise ValueError("it takes letters, digits and underscores, and no digit first")
    return text.strip("/")


Namespace = Annotated[str, AfterValidator(_namespace)]


class Named(BaseModel):
    """Arguments that are given by name, as text."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    UNUSED: ClassVar[tuple[str, ...]] = ()  # Of those that it inherits

    @classmethod
    def offered(cls) -> dict[str, FieldInfo]:
        return {name: field for name, field in cls.model_fields.items() if name not in cls.UNUSED}

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        for name in given:
            if name not in cls.offered():
                raise unknown("argument", name, cls.offered())
        return checked(cls, given, "argument")


class Arguments(Named):
    TASK: ClassVar[str] = "scouting"

    farm: str = Field(DEMO, min_length=1, description="demo, a built farm's folder, or source files, comma-separated")
    fields: str = Field("", description="Field names, comma-separated, or all; by default the field nearest home")
    planner: str = Field(
        "optimal",
        description="optimal, rehearsed, nearest_first, as_listed, exact, brute_force, or_tools or module:Class",
    )
    driver: str = Field(
        "reference", description="reference, precise, module:Class, an entry point's name or policy.onnx"
    )
    condition: str = Field("dry", description="dry, wet, hardware_shift or gnss_degraded")
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of the sensor noise")
    t_ref_s: float = Field(0.0, ge=0, description="The reference time, which sets the time limit; 0 if there is none")
    scenario: str = Field("", description="Unmapped things: a file, a shipped name such as parked_truck, or random")
    recovery_mode: str = Field("", description="classical, menu, a plugin's, or none for the shield alone")
    model: str = Field("", description="The language model's name")
    model_url: str = Field("", description="Its OpenAI-compatible address. A key comes from OPENAI_API_KEY.")
    out: str = Field("", description="Folder for the results; by default a new one under out/")
    config: str = Field("", description="A YAML file laid over the default settings")

    def field_names(self) -> list[str]:
        return names_in(self.fields)

    @property
    def is_external(self) -> bool:
        return False

    @property
    def is_real_time(self) -> bool:
        return False

    def _of_the_task(self) -> list[str]:
        of_graphs = GraphArguments.model_fields.keys() - Arguments.model_fields.keys()
        return [name for name in self.offered() if name != "out" and name not in of_graphs]

    def of_mission(self) -> dict[str, object]:
        """Those that can change the result."""
        how = {"sim": EXTERNAL if self.is_external else EMBEDDED, "rate": float(self.is_real_time)}
        return self.model_dump(include=set(self._of_the_task())) | (how if self.TASK == Arguments.TASK else {})

    def command(self) -> str:
        """The command that runs this mission again."""
        values = {name: getattr(self, name) for name in self._of_the_task()}
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value or name == "seed"]
        return shlex.join(["acres", "run", self.TASK, *flags])


class GraphArguments(Arguments):
    composed: bool = Field(True, description="All nodes in one process; false gives one process a node")
    rate: float = Field(0.0, ge=0, description="0 is lockstep at full speed, 1 is real time, others pace the lockstep")
    sim: Literal["embedded", "external"] = Field("embedded", description="embedded, or external for your own simulator")
    bridge: str = Field("", description="A YAML file of an external simulator's names and message packages")
    namespace: Namespace = Field("", description="Moves every node and topic")
    serve: bool = Field(False, description="Stay up, and take missions through the run_mission action")
    foxglove: bool = Field(False, description="Serve a live view for Foxglove on loopback")

    @property
    def is_external(self) -> bool:
        return self.sim == EXTERNAL

    @property
    def is_real_time(self) -> bool:
        return self.rate == 1


class HarvestArguments(GraphArguments):
    TASK = "harvest"
    UNUSED = ("t_ref_s", "recovery_mode", "model", "model_url", "sim", "bridge", "serve")

    fields: str = Field("", description="Field names, comma-separated; by default the level's, or those nearest home")
    planner: str = Field("optimal", description="optimal, or baseline for the naive harvest")
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of the weather, the yield, the traffic and the sensor noise")
    scenario: str = Field("", description="A file of further workers and traffic")
    rate: float = Field(0.0, ge=0, description="0 is lockstep at full speed; any other paces it, and 1 to real time")
    level: str = Field("L1", description="L0, L1, L2, L3 or held_out")

    @property
    def is_real_time(self) -> bool:
        return False


class ReplayArguments(Named):
    log: str = Field(min_length=1, description="An MCAP file, a mission's folder or a rosbag2 folder")
    rate: float = Field(1.0, ge=0, description="Recorded seconds a second; 0 is as fast as subscribers take them")
    delay_s: float = Field(1.0, ge=0, description="The wait before the first step, for subscribers to connect")
    namespace: Namespace = Field("", description="Moves every topic")
    foxglove: bool = Field(False, description="Serve the replay for Foxglove on loopback")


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
