"""XMP packets. One that needs no change keeps its bytes."""

import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Any
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from lowlight.photos.metadata.regions import Turn, turn_xmp

# Names that hold a place, in XMP, in PNG's texts and in videos' tags.
LOCATION = re.compile(
    r"gps|latitude|longitude|altitude|location|geo(tag|pos|code|lat|lon)|xyz$|makernote|raw profile"
    r"|(^|[:._ ])(city|state|province|country(code|name)?|lat|lon|long|lng|position|place)(-\w+)?$",
    re.IGNORECASE,
)
_RDF, _NOTE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://ns.adobe.com/xmp/note/"
_TIFF, _EXIF = "http://ns.adobe.com/tiff/1.0/", "http://ns.adobe.com/exif/1.0/"
_SCHEMAS = {"dc": "http://purl.org/dc/elements/1.1/", "photoshop": "http://ns.adobe.com/photoshop/1.0/", "exif": _EXIF}
# What announces or holds a part that we drop: gain maps, depth maps, clips, sound, and copies of the dark image.
_DROPPED = re.compile(
    r"hdr-gain-map|HDRGainMap|ns\.apple\.com/pixeldatainfo|ns\.google\.com/photos/(dd/|1\.0/(container|depthmap|image"
    r"|audio|focus|camera/ (MotionPhoto|MicroVideo)))|ns\.adobe\.com/xap/1\.0/ Thumbnails$|/xmp/note/ HasExtendedXMP"
)
_PROPERTIES = {  # for a keyword of PNG or a field of IPTC: its name, and its kind of list
    "Title": ("dc:title", "Alt"),
    "Description": ("dc:description", "Alt"),
    "Copyright": ("dc:rights", "Alt"),
    "Author": ("dc:creator", "Seq"),
    "Keywords": ("dc:subject", "Bag"),
    "Comment": ("exif:UserComment", "Alt"),
} | {name: (f"photoshop:{name}", "") for name in ("Headline", "Credit", "Source", "City", "State", "Country")}
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}"/></x:xmpmeta>'.encode()


def orientation(packet: bytes) -> int:
    """0 if it has none."""
    found = re.search(rb"""tiff:Orientation(=["']|>)(\d)""", packet)
    return int(found[2]) if found else 0


def describing(packet: bytes, turn: Turn) -> bytes:
    width, height = turn.width, turn.height
    truths = {(_TIFF, "Orientation"): 1, (_TIFF, "ImageWidth"): width, (_TIFF, "ImageLength"): height}
    truths |= {(_EXIF, "PixelXDimension"): width, (_EXIF, "PixelYDimension"): height}

    def change(node: Any) -> None:
        if _DROPPED.search(f"{node.namespaceURI} {node.localName}"):
            _remove(node)
        elif (node.namespaceURI, node.localName) in truths and node.firstChild:
            holder = node if node.nodeType == node.ATTRIBUTE_NODE else node.firstChild
            holder.nodeValue = str(truths[node.namespaceURI, node.localName])
        elif turn.orientation != 1 and node.nodeType == node.ELEMENT_NODE:
            turn_xmp(node, turn)

    return _edited(packet, change) or packet


def without_location(packet: bytes) -> bytes:
    """Nothing, if it cannot be read."""
    return _edited(packet, lambda node: _remove(node) if LOCATION.search(node.localName or "") else None)


def with_fields(packet: bytes, fields: Sequence[tuple[str, str]]) -> bytes:
    """Adds those that it lacks. A text with an unusual keyword becomes a line of the comment."""
    document = _parse(packet or _EMPTY)
    if not fields or document is None:
        return packet
    values: dict[str, list[str]] = {}
    for key, text in fields:
        text = re.sub("[\0-\x08\x0b\x0c\x0e-\x1f]", "", text if key in _PROPERTIES else f"{key}: {text}")
        values.setdefault(key if key in _PROPERTIES else "Comment", []).append(text)
    description = _describe(document, _SCHEMAS)
    for key, texts in values.items():
        name, kind = _PROPERTIES[key]
        if name.encode() not in packet:
            parent = description.appendChild(document.createElement(name))
            parent = parent.appendChild(document.createElement(f"rdf:{kind}")) if kind else parent
            for text in texts if kind in ("Seq", "Bag") else ["\n".join(texts)]:
                item = parent.appendChild(document.createElement("rdf:li")) if kind else parent
                item.appendChild(document.createTextNode(text))
                if kind == "Alt":
                    item.setAttribute("xml:lang", "x-default")
    return _serialize(document)


def merged(packet: bytes, extension: bytes) -> bytes:
    """A JPEG's two packets as one."""
    main, more = _parse(packet), _parse(extension)
    if main is None or more is None:
        return packet
    for description in [node for node in _root(more).childNodes if node.nodeType == node.ELEMENT_NODE]:
        for name, value in _root(more).attributes.items():
            description.setAttribute(name, description.getAttribute(name) or value)
        _root(main).appendChild(main.importNode(description, True))
    return _serialize(main)


def split(packet: bytes, limit: int) -> tuple[bytes, bytes, bytes]:
    """For a JPEG: a packet within the limit, an extension with the largest properties, and that one's name."""
    main, more = _parse(packet), _parse(packet)
    if len(packet) <= limit or main is None or more is None:
        return packet, b"", b""
    twins = sorted(zip(_top_level(main), _top_level(more), strict=True), key=lambda pair: -_size(pair[0]))
    excess = len(_serialize(main)) + 300 - limit  # with room for the name
    for own, twin in twins:
        size = _size(own)
        _remove(own if excess > 0 else twin)
        excess -= size
    extension = bytes(more.documentElement.toxml("utf-8"))
    name = hashlib.md5(extension, usedforsecurity=False).hexdigest().upper()
    _describe(main, {"xmpNote": _NOTE}).setAttribute("xmpNote:HasExtendedXMP", name)
    return _serialize(main), extension, name.encode()


def _parse(packet: bytes) -> Any:
    try:
        document = minidom.parseString(packet.strip(b"\0 \r\n"))
    except (ExpatError, ValueError, LookupError):
        return None
    return document if not document.doctype and document.getElementsByTagNameNS(_RDF, "RDF") else None


def _serialize(document: Any) -> bytes:
    body = document.documentElement.toxml()
    return f'<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>{body}<?xpacket end="w"?>'.encode()


def _edited(packet: bytes, change: Callable[[Any], None]) -> bytes:
    """Shows `change` every element and attribute."""
    if (document := _parse(packet)) is None:
        return b""
    before = _serialize(document)
    for element in document.getElementsByTagName("*"):
        for node in (*_attributes(element), element):
            change(node)
    return packet if _serialize(document) == before else _serialize(document)


def _root(document: Any) -> Any:
    return document.getElementsByTagNameNS(_RDF, "RDF")[0]


def _describe(document: Any, schemas: dict[str, str]) -> Any:
    description = _root(document).appendChild(document.createElement("rdf:Description"))
    description.setAttribute("rdf:about", "")
    for prefix, schema in ({"rdf": _RDF} | schemas).items():
        description.setAttribute(f"xmlns:{prefix}", schema)
    return description


def _attributes(element: Any) -> list[Any]:
    return [node for node in element.attributes.values() if node.prefix not in (None, "xmlns", "xml", "rdf")]


def _top_level(document: Any) -> list[Any]:
    def children(node: Any) -> list[Any]:
        return [child for child in node.childNodes if child.nodeType == child.ELEMENT_NODE]

    return [node for part in children(_root(document)) for node in (*_attributes(part), *children(part))]


def _size(node: Any) -> int:
    return len((node.value if node.nodeType == node.ATTRIBUTE_NODE else node.toxml()).encode())


def _remove(node: Any) -> None:
    if node.nodeType == node.ATTRIBUTE_NODE:
        node.ownerElement.removeAttributeNode(node)
    else:
        node.parentNode.removeChild(node)
