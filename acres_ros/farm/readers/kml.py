"""KML, with what GDAL leaves out of it: which folder lies in which, and a ring that is in no polygon."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree

from acres_ros.farm.readers.gdal import layer_names, read_layers
from acres_ros.farm.readers.layer import Layer, Part, text_of, xml_root

_NAMESPACES = {"xmlns": "http://www.opengis.net/kml/2.2", "xmlns:gx": "http://www.google.com/kml/ext/2.2"}


def _folders(element: Element, around: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The name of each folder of placemarks, followed by those of the folders round it."""
    for child in (*element.findall("{*}Document"), *element.findall("{*}Folder")):
        is_folder = child.tag.endswith("Folder")
        names = (text_of(child.findtext("{*}name")), *around) if is_folder else around
        if is_folder and child.find("{*}Placemark") is not None:
            yield names
        yield from _folders(child, names)


def _write_with_lines(root: Element, rings: list[Element], path: Path) -> None:
    """With a closed line for each of these rings, and the prefixes that GDAL expects."""
    for ring in rings:
        ring.tag = "LineString"
        for points in ring.findall("{*}coordinates"):
            places = (points.text or "").split()
            points.text = " ".join(places + places[:1])
    for element in root.iter():
        namespace, _, tag = element.tag.rpartition("}")
        element.tag = f"gx:{tag}" if namespace.endswith(_NAMESPACES["xmlns:gx"]) else tag
    root.attrib = dict(_NAMESPACES)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def read_kml(path: Path, part: Part) -> list[Layer]:
    root = xml_root(path)  # This also names the line at which a file breaks off.
    folders = list(_folders(root))
    rings = root.findall(".//{*}Placemark/{*}LinearRing") + root.findall(".//{*}MultiGeometry/{*}LinearRing")
    with tempfile.TemporaryDirectory() as scratch:
        if rings:
            _write_with_lines(root, rings, path := Path(scratch) / path.name)
        layers, names = read_layers(path, part), layer_names(path).values()
    for layer, name in zip(layers, names, strict=True):
        own = re.sub(r" \(#\d+\)$", "", text_of(name))  # GDAL numbers folders whose name repeats.
        if layer.shapes and (found := next((listed for listed in folders if listed[0] == own), None)):
            layer.folders = found
            folders.remove(found)
    return layers
