"""Parses XML, or says why it cannot be."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from acres_ros.core.errors import BadInput


def xml_root(path: Path, whole: bool = True) -> Element:
    """Unless `whole`, only the start of the file is read."""
    try:
        with path.open("rb") as file:
            return ElementTree.parse(file).getroot() if whole else next(ElementTree.iterparse(file, ["start"]))[1]
    except ElementTree.ParseError as error:
        raise BadInput(f"it is cut short or damaged, or not in the encoding that it declares ({error}).") from error
    except (LookupError, ValueError) as error:
        raise BadInput(f"its encoding cannot be read ({error}). Save it as UTF-8.") from error
