"""ALTO, versions 1 to 4: read it, replace the text of its lines, and write a new file."""

from collections.abc import Mapping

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
    rectangle,
    spelled_points,
    xml_text,
)

NAMESPACE = "http://www.loc.gov/standards/alto/ns-v4#"
SCHEMA = "http://www.loc.gov/standards/alto/v4/alto-4-2.xsd"  # the first version whose baselines are polylines
XSI = "http://www.w3.org/2001/XMLSchema-instance"
BOX = ("HPOS", "VPOS", "WIDTH", "HEIGHT")
TEXT_PARTS = ("{*}String", "{*}SP", "{*}HYP")
ABOUT_THE_TEXT = ("CC", "CS", "SUBS_CONTENT", "SUBS_TYPE", "TAGREFS", "WC")  # attributes of a String


def read(root: Element, page: Element) -> Markup:
    elements, taken = root.findall(".//{*}TextLine"), set[str]()
    parents = dict.fromkeys(line.getparent() for line in elements)
    blocks = {
        block: Block(block.get("ID") or f"block_{n}", _polygon(block), number(block.get("ROTATION"), 0))
        for n, block in enumerate(parents, 1)
    }
    lines = [
        MarkedLine(
            free_id(line.get("ID") or str(position + 1), taken),
            _polygon(line),
            _text(line),
            points(numbers(line.get("BASELINE"))),  # before 4.2 it is one number, which gives no direction
            blocks[line.getparent()],
            position,
            checked=_is_checked(line),
        )
        for position, line in enumerate(elements)
    ]
    ranks = _ranks(root)
    lines.sort(key=lambda line: _rank(elements[line.number], ranks))
    # Versions 1 and 2 default to tenths of a millimetre. Later ones have no default, and pixels are the custom.
    default = "pixel" if (etree.QName(root).namespace or "").endswith(("v3#", "v4#")) else "mm10"
    unit = (root.findtext(".//{*}MeasurementUnit") or "").strip().lower() or default
    size = tuple(numbers(page.get("WIDTH"), page.get("HEIGHT")))
    image = (root.findtext(".//{*}fileName") or "").strip()
    image_number = max(1, int(number(page.get("PHYSICAL_IMG_NR"), 1)))
    return Markup("alto", image, size if len(size) == 2 else (0, 0), lines, unit == "pixel", image_number)


def _text(line: Element) -> str:
    """Where a line marks its spaces with SP, Strings with none between them are joined."""
    between = "" if line.find("{*}SP") is not None else " "
    before = {"String": between, "SP": " ", "HYP": ""}
    parts = (before[etree.QName(part).localname] + part.get("CONTENT", "") for part in line.iterchildren(*TEXT_PARTS))
    return "".join(parts).strip()


def _polygon(element: Element) -> np.ndarray:
    polygon = element.find("{*}Shape/{*}Polygon")
    if polygon is not None and polygon.get("POINTS", "").strip():
        return points(numbers(polygon.get("POINTS")))
    if len(box := numbers(*map(element.get, BOX))) != 4:
        return no_points()
    return rectangle(box[0], box[1], box[0] + box[2], box[1] + box[3])


def _is_checked(line: Element) -> bool:
    """The correction status, CS, of the line, or else of its block."""
    return line.get("CS", line.getparent().get("CS")) in ("true", "1")


def _ranks(root: Element) -> dict[str, int]:
    """The place of each ID in the ReadingOrder or, failing that, in the chains of blocks that IDNEXT makes."""
    order = [name for ref in root.iterfind("{*}ReadingOrder//{*}ElementRef") for name in ref.get("REF", "").split()]
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(order))}
    blocks = root.iter("{*}TextBlock", "{*}ComposedBlock", "{*}Illustration", "{*}GraphicalElement")
    following = {block.get("ID"): block.get("IDNEXT") for block in blocks}
    if not ranks and any(followers := set(following.values())):
        for name in sorted(following, key=followers.__contains__):
            while name and name not in ranks:
                ranks[name], name = len(ranks), following.get(name)
    return ranks


def _rank(line: Element, ranks: dict[str, int]) -> int:
    """The reading order may name a line, its words, or a block around it. Lines that it leaves out come last."""
    names = (element.get("ID") for element in (*line.iter("{*}*"), *line.iterancestors()))
    return next((ranks[name] for name in names if name in ranks), len(ranks))


def fill(root: Element, guesses: Mapping[int, MarkedLine]) -> None:
    """Replace the text of the lines at these positions."""
    elements, successors = root.findall(".//{*}TextLine"), dict[str, str]()
    for position, guess in guesses.items():
        successors |= _fill_line(elements[position], guess)
    for ref in root.iterfind("{*}ReadingOrder//*[@REF]"):
        if successors.keys() & (names := ref.get("REF").split()):
            ref.set("REF", " ".join(dict.fromkeys(successors.get(name, name) for name in names)))


def _fill_line(line: Element, guess: MarkedLine) -> dict[str, str]:
    """One String takes the place of the line's words. -> the ID that now stands for each of theirs."""
    old, had_text = list(line.iterchildren(*TEXT_PARTS)), bool(_text(line))
    names = [element.get("ID") for part in old for element in part.iter("{*}*") if element.get("ID")]
    if len(old) == 1 and etree.QName(old[0]).localname == "String":
        string = old[0]
        if had_text:
            etree.strip_elements(string, "{*}ALTERNATIVE", "{*}Glyph")
            etree.strip_attributes(string, *ABOUT_THE_TEXT)
    else:
        box = {key: line.get(key) for key in BOX if line.get(key)}
        string = etree.SubElement(line, etree.QName(etree.QName(line).namespace, "String"), box)
        for part in old:
            string.tail = part.tail
            line.remove(part)
    string.set("CONTENT", xml_text(guess.text))
    string.set("WC", f"{guess.confidence or 0:.3f}")
    if _is_checked(line):
        line.set("CS", "false")
    if not (gone := set(names) - {element.get("ID") for element in string.iter("{*}*")}):
        return {}
    string.set("ID", string.get("ID", names[0]))
    return dict.fromkeys(gone, string.get("ID"))


def new(markup: Markup) -> Element:
    make = ElementMaker(namespace=NAMESPACE, nsmap={None: NAMESPACE, "xsi": XSI})
    width, height = (str(round(side)) for side in markup.size)

    def shape(polygon: np.ndarray) -> Element:
        return make.Shape(make.Polygon(POINTS=spelled_points(polygon, " ")))

    def text_line(line: MarkedLine) -> Element:
        sure = {} if line.confidence is None else {"WC": f"{line.confidence:.3f}"}
        string = make.String(CONTENT=xml_text(line.text), **sure, **_box(line.polygon))
        baseline = spelled_points(line.baseline, " ")
        return make.TextLine(shape(line.polygon), string, ID=line.id, BASELINE=baseline, **_box(line.polygon))

    blocks = [
        make.TextBlock(shape(block.polygon), *map(text_line, lines), ID=block.id, **_box(block.polygon))
        for block, lines in by_block(markup.lines)
    ]
    taken = {name for line in markup.lines for name in (line.id, line.block.id)}
    space = make.PrintSpace(*blocks, HPOS="0", VPOS="0", WIDTH=width, HEIGHT=height)
    page = make.Page(space, ID=free_id("page_1", taken), PHYSICAL_IMG_NR=str(markup.page), WIDTH=width, HEIGHT=height)
    about = make.Description(make.MeasurementUnit("pixel"), make.sourceImageInformation(make.fileName(markup.image)))
    return make.alto(about, make.Layout(page), {f"{{{XSI}}}schemaLocation": f"{NAMESPACE} {SCHEMA}"})


def _box(polygon: np.ndarray) -> dict[str, str]:
    corners = polygon.round().clip(0).astype(int)
    return dict(zip(BOX, map(str, (*corners.min(0), *np.ptp(corners, axis=0)))))
