"""PAGE XML, from 2009 on: read it, replace the text of its lines, and write a new file."""

import math
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

import numpy as np
from lxml import etree
from lxml.builder import ElementMaker

from scriptvit.data.markup import (
    Block,
    Element,
    MarkedLine,
    Markup,
    by_block,
    free_id,
    no_points,
    number,
    numbers,
    points,
    spelled_points,
    xml_text,
)

NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
# Transkribus and others keep tags in the `custom` attribute, as `name {key:value; key:value;}`.
TAG_ON_TEXT = re.compile(r"[^\s{}]+\s*\{[^{}]*\boffset\s*:[^{}]*\}\s*")
READING_ORDER = re.compile(r"\breadingOrder\s*\{[^{}]*\bindex\s*:\s*(\d+)")
PAGE_NUMBER = re.compile(r"\bsource\s*\{\s*page\s*:\s*(\d{1,9})")
BEFORE_TEXT = ("{*}AlternativeImage", "{*}Coords", "{*}Baseline", "{*}Word")  # a line's children, in the schema's order


def read(root: Element, page: Element) -> Markup:
    elements, taken = root.findall(".//{*}TextLine"), set[str]()
    parents = dict.fromkeys(line.getparent() for line in elements)
    blocks = {
        region: Block(region.get("id") or f"block_{n}", _points(region, "Coords"), _rotation(region))
        for n, region in enumerate(parents, 1)
    }
    lines = {
        line: MarkedLine(
            free_id(line.get("id") or str(position + 1), taken),
            _points(line, "Coords"),
            _text(line),
            _points(line, "Baseline"),
            blocks[line.getparent()],
            position,
        )
        for position, line in enumerate(elements)
    }
    ordered = [lines[line] for region in _regions_in_order(page, list(parents)) for line in _lines_in_order(region)]
    size = tuple(numbers(page.get("imageWidth"), page.get("imageHeight")))
    which = int(found[1]) if (found := PAGE_NUMBER.search(page.get("custom", ""))) else 1
    regions = root.iterfind(".//{*}TextRegion")
    unlined = [_as_line(region) for region in regions if region.find(".//{*}TextLine") is None and _own_text(region)]
    image = page.get("imageFilename", "").strip()
    return Markup("page", image, size if len(size) == 2 else (0, 0), ordered, True, which, unlined)


def _as_line(region: Element) -> MarkedLine:
    block = Block(region.get("id") or "region", _points(region, "Coords"))
    return MarkedLine(f"{block.id}_text", block.polygon, _own_text(region), block=block, number=-1)


def _points(element: Element, name: str) -> np.ndarray:
    """An attribute since 2013, and Point elements before."""
    if (shape := element.find(f"{{*}}{name}")) is None:
        return no_points()
    listed = (point.get(axis) for point in shape.iterfind("{*}Point") for axis in "xy")
    return points(numbers(shape.get("points")) or numbers(*listed))


def _rotation(region: Element) -> float:
    if region.get("readingDirection") in ("top-to-bottom", "bottom-to-top"):
        return -90 if region.get("readingDirection") == "top-to-bottom" else 90
    return number(region.get("orientation"), 0) + number(region.get("readingOrientation"), 0)


def _main_text(element: Element) -> Element | None:
    """Of several TextEquivs, the one with the lowest index is the text, and the others are alternatives."""
    return min(element.iterfind("{*}TextEquiv"), key=lambda text: number(text.get("index"), math.inf), default=None)


def _own_text(element: Element) -> str:
    if (main := _main_text(element)) is None:
        return ""
    return main.xpath("string(*[local-name()='Unicode'])").strip() or (main.findtext("{*}PlainText") or "").strip()


def _text(element: Element) -> str:
    """Its own text, or else that of its words, or of their glyphs."""
    words, glyphs = (map(_text, element.iterfind(name)) for name in ("{*}Word", "{*}Glyph"))
    return _own_text(element) or " ".join(words).strip() or "".join(glyphs)


def _index(element: Element) -> float:
    found = READING_ORDER.search(element.get("custom", ""))
    return number(element.get("index"), float(found[1]) if found else math.inf)


def _sorted_by_index(elements: list[Element]) -> list[Element]:
    """Where only some have an index, it says nothing of their place among the others, so the file's order stands."""
    return sorted(elements, key=_index) if all(_index(element) < math.inf for element in elements) else elements


def _lines_in_order(region: Element) -> list[Element]:
    return _sorted_by_index(region.findall("{*}TextLine"))


def _referenced(group: Element) -> Iterator[str]:
    """The IDs in a ReadingOrder. A group's own region, which holds its members, comes before them."""
    if group.get("regionRef"):
        yield group.get("regionRef")
    for member in sorted(group.iterchildren("{*}*"), key=lambda member: number(member.get("index"), math.inf)):
        yield from _referenced(member)


def _regions_in_order(page: Element, regions: list[Element]) -> list[Element]:
    """A region that the ReadingOrder leaves out goes with the region around it, or else last."""
    if (order := page.find("{*}ReadingOrder")) is None:
        return _sorted_by_index(regions) if all(region.getparent() is page for region in regions) else regions
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(_referenced(order)))}

    def rank(region: Element) -> int:
        names = (element.get("id") for element in (region, *region.iterancestors()))
        return next((ranks[name] for name in names if name in ranks), len(ranks))

    return sorted(regions, key=rank)


def fill(root: Element, guesses: Mapping[int, MarkedLine]) -> None:
    """Replace the text of the lines at these positions."""
    elements = root.findall(".//{*}TextLine")
    regions = dict.fromkeys(elements[position].getparent() for position in guesses)
    # A region may repeat the text of its lines, and then follows them. Any other text in it is a person's own.
    repeating = [
        region
        for region in regions
        if _main_text(region) is not None
        and "".join(_own_text(region).split()) in ("", "".join(_joined_lines(region).split()))
    ]
    for position, guess in guesses.items():
        line = elements[position]
        if _text(line):
            for part in line.iter("{*}Word", "{*}Glyph"):  # their outlines and IDs stay
                etree.strip_elements(part, "{*}TextEquiv")
                _drop_tags(part)
        _set_text(line, guess.text, guess.confidence or 0)
    for region in repeating:
        if _own_text(region) != (text := _joined_lines(region)):
            _set_text(region, text, None)


def _joined_lines(region: Element) -> str:
    return "\n".join(map(_text, _lines_in_order(region)))


def _drop_tags(element: Element) -> None:
    """Tags that point into the text by an offset would point at other letters once it is replaced."""
    if TAG_ON_TEXT.search(custom := element.get("custom", "")):
        element.set("custom", TAG_ON_TEXT.sub("", custom).strip())
        if not element.get("custom"):
            del element.attrib["custom"]


def _set_text(element: Element, text: str, confidence: float | None) -> None:
    make = ElementMaker(namespace=(namespace := etree.QName(element).namespace))
    early = bool(re.search(r"/20(09|10)-", namespace or ""))  # these schemas require PlainText and have no `conf`
    if (main := _main_text(element)) is None:
        place = max((element.index(child) + 1 for child in element.iterchildren(*BEFORE_TEXT)), default=0)
        element.insert(place, main := make.TextEquiv())
    _drop_tags(element)
    plain = [make.PlainText(xml_text(text))] if early or main.find("{*}PlainText") is not None else []
    main[:] = [*plain, make.Unicode(xml_text(text))]
    if confidence is None or early:
        main.attrib.pop("conf", None)
    else:  # the first issue of the 2013 schema excludes 0 and 1
        main.set("conf", f"{min(max(confidence, 0.001), 0.999):.3f}")


def new(markup: Markup) -> Element:
    make = ElementMaker(namespace=NAMESPACE, nsmap={None: NAMESPACE})

    def text_line(line: MarkedLine) -> Element:
        sure = {} if line.confidence is None else {"conf": f"{line.confidence:.3f}"}
        return make.TextLine(
            make.Coords(points=spelled_points(line.polygon, ",")),
            make.Baseline(points=spelled_points(line.baseline, ",")),
            make.TextEquiv(make.Unicode(xml_text(line.text)), sure),
            id=line.id,
        )

    regions = [
        make.TextRegion(make.Coords(points=spelled_points(block.polygon, ",")), *map(text_line, lines), id=block.id)
        for block, lines in by_block(markup.lines)
    ]
    width, height = (str(round(side)) for side in markup.size)
    page = make.Page(*regions, imageFilename=markup.image, imageWidth=width, imageHeight=height)
    if markup.page > 1:
        page.set("custom", f"source {{page:{markup.page};}}")
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return make.PcGts(make.Metadata(make.Creator("scriptvit"), make.Created(now), make.LastChange(now)), page)
