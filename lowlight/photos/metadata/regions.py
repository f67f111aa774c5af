"""Regions of a photo, such as named faces. They count in the stored image, so they must turn with it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_AREAS = ("http://ns.adobe.com/xmp/sType/Area#", "http://ns.acdsee.com/sType/Area#")
_SIZES = ("http://ns.adobe.com/xap/1.0/sType/Dimensions#", "http://ns.acdsee.com/sType/Dimensions#")
_MICROSOFT, _IPTC = "http://ns.microsoft.com/photo/1.2/t/Region#", "http://iptc.org/std/Iptc4xmpExt/2008-02-29/"


@dataclass(frozen=True)
class Turn:
    orientation: int  # EXIF's, of the stored image
    width: int  # of the upright one
    height: int

    @property
    def swaps(self) -> bool:
        return self.orientation in (5, 6, 7, 8)

    def box(self, x: float, y: float, w: float = 0, h: float = 0, pixels: bool = False) -> tuple[float, ...]:
        """The top left corner and the size, in fractions of the image or in pixels. A point has no size."""
        if self.swaps:
            x, y, w, h = y, x, h, w
        if self.orientation in (2, 3, 6, 7):
            x = (self.width if pixels else 1) - x - w
        if self.orientation in (3, 4, 7, 8):
            y = (self.height if pixels else 1) - y - h
        return x, y, w, h


def turn_xmp(element: Any, turn: Turn) -> None:
    """Turns an XMP element in place, if it is a region of the MWG's, ACDSee's, Microsoft's or IPTC's kind."""
    with suppress(KeyError, ValueError):  # it is no region, or no reader can place it
        if fields := _fields(element, *_AREAS):
            _turn_area(fields, turn)
        elif fields := _fields(element, _MICROSOFT):
            x, y, w, h = map(float, fields["Rectangle"].nodeValue.split(","))
            fields["Rectangle"].nodeValue = ", ".join(map(_text, turn.box(x, y, w, h)))
        elif fields := _fields(element, _IPTC):
            _turn_boundary(element, fields, turn)
        elif turn.swaps and "AppliedToDimensions" in (element.localName, element.parentNode.localName):
            _swap(_fields(element, *_SIZES))


def _turn_area(fields: dict[str, Any], turn: Turn) -> None:
    """Its x and y are its centre."""
    pixels = "unit" in fields and fields["unit"].nodeValue == "pixel"
    x, y, *_ = turn.box(float(fields["x"].nodeValue), float(fields["y"].nodeValue), pixels=pixels)
    fields["x"].nodeValue, fields["y"].nodeValue = _text(x), _text(y)
    if turn.swaps:
        _swap(fields)


def _turn_boundary(element: Any, fields: dict[str, Any], turn: Turn) -> None:
    """A rectangle, a circle, or a polygon's vertex, which has the polygon's unit."""
    while element.nodeType == element.ELEMENT_NODE and "rbUnit" not in _fields(element, _IPTC):
        element = element.parentNode
    pixels = element.nodeType == element.ELEMENT_NODE and _fields(element, _IPTC)["rbUnit"].nodeValue == "pixel"
    names = ["rbX", "rbY", "rbW", "rbH"] if "rbW" in fields else ["rbX", "rbY"]
    x, y, *size = (float(fields[name].nodeValue) for name in names)
    w, h = size or (0, 0)
    for name, value in zip(names, turn.box(x, y, w, h, pixels), strict=False):
        fields[name].nodeValue = _text(value)
    if "rbRx" in fields and turn.swaps and not pixels:  # a fraction of the width
        fields["rbRx"].nodeValue = _text(float(fields["rbRx"].nodeValue) * turn.height / turn.width)


def _swap(fields: dict[str, Any]) -> None:
    fields["w"].nodeValue, fields["h"].nodeValue = fields["h"].nodeValue, fields["w"].nodeValue


def _fields(element: Any, *namespaces: str) -> dict[str, Any]:
    """The nodes that hold a structure's values, by name. XMP may write each as an attribute or as an element."""
    fields = {node.localName: node for node in element.attributes.values() if node.namespaceURI in namespaces}
    for child in element.childNodes:
        if child.namespaceURI in namespaces and child.firstChild and child.firstChild.nodeType == child.TEXT_NODE:
            fields[child.localName] = child.firstChild
    return fields


def _text(value: float) -> str:
    return f"{value:.8f}".rstrip("0").removesuffix(".")
