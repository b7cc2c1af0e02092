"""The tutorial's commands print the figures and write the files that its text promises."""

import re
import shlex
import shutil

import pytest
from support import ROOT, acres, needs_ros, result_in

TUTORIAL = ROOT / "docs" / "tutorial.md"
TEXT = TUTORIAL.read_text("utf-8")
SOURCE = "examples/tutorial_farm.geojson"
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def code_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands_in(text):
    """The arguments of each `acres` command."""
    lines = "".join(code_blocks(text, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("acres ")]


def wording(line):
    return " ".join(NUMBER.sub("#", line).split())


def starts_as_shown(printed, shown):
    """Whether the words are the same and each figure is within 2 %, or one unit of its last digit.

    Another processor may round differently.
    """
    if not wording(printed).startswith(wording(shown)):
        return False
    for got, promised in zip(NUMBER.findall(printed), NUMBER.findall(shown), strict=False):
        decimals = len(promised.partition(".")[2])
        last_digit = 1.01 * 10**-decimals if decimals else 0
        if float(got) != pytest.approx(float(promised), rel=0.02, abs=last_digit):
            return False
    return True


def follow(text, folder):
    """Runs the commands, and checks the output that the text shows and the files that it names."""
    printed = []
    for command in commands_in(text):
        done = acres(*command, cwd=folder)
        assert done.returncode == 0, done.stderr
        printed += done.stdout.splitlines()
    for shown in "".join(code_blocks(text, "text")).splitlines():
        assert any(starts_as_shown(line, shown) for line in printed), "\n".join([f"Not printed: {shown}", *printed])
    promised = re.findall(r"`(out/[^`]+)`", text)
    assert promised
    assert [name for name in promised if not (folder / name).is_file()] == []


def test_the_tutorial_quotes_its_boundary_file_and_has_its_pictures():
    (feature,) = code_blocks(TEXT, "json")
    assert "".join(feature.split()) in "".join((ROOT / SOURCE).read_text("utf-8").split())
    pictures = re.findall(r"!\[.*?\]\((.*?)\)", TEXT)
    assert pictures
    assert all((TUTORIAL.parent / name).is_file() for name in pictures)


@needs_ros
def test_the_tutorial_leads_to_the_same_result_in_the_batch_loop_and_the_graph(tmp_path):
    assert [command[0] for command in commands_in(TEXT)] == ["farm", "plan", "run", "launch"]
    (tmp_path / SOURCE).parent.mkdir()
    shutil.copy(ROOT / SOURCE, tmp_path / SOURCE)

    follow(TEXT, tmp_path)

    out = tmp_path / "out" / "tutorial"
    assert result_in(out / "run")["order"] == ["East", "South", "North"]
    assert result_in(out / "graph") == result_in(out / "run")
