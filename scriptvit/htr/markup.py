"""ALTO and PAGE XML: a page's lines by their polygons, read and written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree
from lxml.builder import ElementMaker

from scriptvit.errors import InputError
from scriptvit.intake.paper import corners_of

ALTO = "http://www.loc.gov/standards/alto/ns-v4#"
PAGE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
KINDS = {"alto": "alto", "PcGts": "page"}


@dataclass(frozen=True, eq=False)
class Region:
    id: str
    polygon: np.ndarray  # (corner, 2) as (col, row) in the file's units; empty if it cannot be read
    text: str
    confidence: float = 1.0


@dataclass(frozen=True, eq=False)
class Markup:
    kind: str  # alto or page
    image: str
    size: tuple[float, ...]  # (cols, rows) in the file's units; zero if it is not given
    in_pixels: bool
    regions: list[Region]


def _parsed(path: Path) -> Any:
    try:
        return etree.fromstring(path.read_bytes().lstrip(), etree.XMLParser(resolve_entities=False, no_network=True))
    except (etree.XMLSyntaxError, OSError) as error:
        raise InputError(f"{path} is not XML ({str(error)[:80]}): export it again.") from error


def _numbers(*texts: str | None) -> list[float]:
    try:
        return [float(part) for text in texts for part in re.split(r"[\s,]+", (text or "").strip())]
    except ValueError:
        return []


def read_markup(path: Path) -> Markup | None:
    """None if it is XML of another kind."""
    root = _parsed(path)
    if (kind := KINDS.get(etree.QName(root).localname)) is None:
        return None
    if len(pages := root.findall(".//{*}Page")) != 1:
        raise InputError(f"{path} has {len(pages)} pages: export one file for each page.")
    page, read = pages[0], _alto_line if kind == "alto" else _page_line
    regions = []
    for number, line in enumerate(root.iterfind(".//{*}TextLine"), 1):
        points, text = read(line)
        polygon = np.reshape(points if len(points) % 2 == 0 else [], (-1, 2))
        regions.append(Region(line.get("ID") or line.get("id") or str(number), polygon, text))
    size = _numbers(page.get("WIDTH") or page.get("imageWidth"), page.get("HEIGHT") or page.get("imageHeight"))
    image = page.get("imageFilename") or root.findtext(".//{*}fileName") or ""
    in_pixels = (root.findtext(".//{*}MeasurementUnit") or "pixel").strip() == "pixel"
    return Markup(kind, image.strip(), tuple(size or (0, 0)), in_pixels, regions)


def _alto_line(line: Any) -> tuple[list[float], str]:
    parts = line.iterchildren("{*}String", "{*}HYP")
    text = "".join(" " * part.tag.endswith("String") + part.get("CONTENT", "") for part in parts)
    if (polygon := line.find("{*}Shape/{*}Polygon")) is not None:
        return _numbers(polygon.get("POINTS")), text
    if len(box := _numbers(*(line.get(name) for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT")))) != 4:
        return [], text
    left, top, right, bottom = box[0], box[1], box[0] + box[2], box[1] + box[3]
    return [left, top, right, top, right, bottom, left, bottom], text


def _page_line(line: Any) -> tuple[list[float], str]:
    words = (word.findtext("{*}TextEquiv/{*}Unicode", "") for word in line.iterfind("{*}Word"))
    text, coords = line.findtext("{*}TextEquiv/{*}Unicode") or " ".join(words), line.find("{*}Coords")
    if coords is None:
        return [], text
    return _numbers(coords.get("points")) or _numbers(*(p.get(axis) for p in coords for axis in "xy")), text


def filled_in(path: Path, read: dict[int, Region]) -> bytes:
    """The file with the text of its lines, which `read` has by position, replaced. All else is kept."""
    root = _parsed(path)
    name = etree.QName(root)
    make = ElementMaker(namespace=name.namespace)
    for number, line in enumerate(root.findall(".//{*}TextLine")):
        for old in list(line.iterchildren("{*}String", "{*}SP", "{*}HYP", "{*}Word", "{*}TextEquiv")):
            line.remove(old)
        region = read.get(number) or Region("", np.empty(0), "", 0)
        if KINDS[name.localname] == "alto":
            box = {key: line.get(key) for key in ("HPOS", "VPOS", "WIDTH", "HEIGHT") if line.get(key)}
            line.append(make.String(CONTENT=region.text, WC=f"{region.confidence:.3f}", **box))
        else:
            before = len(list(line.iterchildren("{*}AlternativeImage", "{*}Coords", "{*}Baseline")))
            line.insert(before, make.TextEquiv(make.Unicode(region.text), conf=f"{region.confidence:.3f}"))
    for block in root.iterfind(".//{*}TextRegion"):
        if (whole := block.find("{*}TextEquiv/{*}Unicode")) is not None:
            whole.text = "\n".join(text.text or "" for text in block.iterfind("{*}TextLine/{*}TextEquiv/{*}Unicode"))
    return etree.tostring(root.getroottree(), xml_declaration=True, encoding="UTF-8")


def new_markup(kind: str, image: str, size: Sequence[int], regions: Sequence[Region]) -> bytes:
    """A file for an image of `size` (cols, rows), with one block that holds these lines."""
    make = ElementMaker(namespace=(space := ALTO if kind == "alto" else PAGE), nsmap={None: space})
    whole, (width, height) = corners_of(size), map(str, size)

    def points(polygon: np.ndarray, between: str) -> str:
        return " ".join(f"{col}{between}{row}" for col, row in polygon.round().clip(0).astype(int))

    def box(polygon: np.ndarray) -> dict[str, str]:
        values = np.array([*polygon.min(0), *np.ptp(polygon, axis=0)]).round().clip(0).astype(int)
        return dict(zip(("HPOS", "VPOS", "WIDTH", "HEIGHT"), map(str, values)))

    lines = []
    for number, line in enumerate(regions, 1):
        sure, name = f"{line.confidence:.3f}", f"line_{number}"
        if kind == "alto":
            string = make.String(CONTENT=line.text, WC=sure, **box(line.polygon))
            shape = make.Shape(make.Polygon(POINTS=points(line.polygon, " ")))
            lines.append(make.TextLine(shape, string, ID=name, **box(line.polygon)))
        else:
            text = make.TextEquiv(make.Unicode(line.text), conf=sure)
            lines.append(make.TextLine(make.Coords(points=points(line.polygon, ",")), text, id=name))
    if kind == "alto":
        about = make.Description(make.MeasurementUnit("pixel"), make.sourceImageInformation(make.fileName(image)))
        block = make.PrintSpace(make.TextBlock(*lines, ID="block_1", **box(whole)), **box(whole))
        page = make.Page(block, ID="page_1", PHYSICAL_IMG_NR="1", WIDTH=width, HEIGHT=height)
        root = make.alto(about, make.Layout(page))
    else:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        block = make.TextRegion(make.Coords(points=points(whole, ",")), *lines, id="block_1")
        page = make.Page(block, imageFilename=image, imageWidth=width, imageHeight=height)
        root = make.PcGts(make.Metadata(make.Creator("scriptvit"), make.Created(now), make.LastChange(now)), page)
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)
