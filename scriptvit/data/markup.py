"""What ALTO and PAGE XML have in common: a page, its blocks, and their lines of text."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Element = Any  # lxml has no type stubs
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def no_points() -> np.ndarray:
    return np.empty((0, 2))


@dataclass(frozen=True, eq=False)
class Block:
    """An ALTO TextBlock or a PAGE TextRegion."""

    id: str
    polygon: np.ndarray = field(default_factory=no_points)
    rotation: float = 0.0  # degrees by which it must be turned clockwise to be read


@dataclass(frozen=True, eq=False)
class MarkedLine:
    """Points are (point, 2) as (col, row) in the file's units, and empty where they are missing or malformed."""

    id: str  # unique in its file; its position from 1 if the file gives none
    polygon: np.ndarray
    text: str
    baseline: np.ndarray = field(default_factory=no_points)
    block: Block = Block("block_1")
    number: int = 0  # its position in the file, which need not be its place in the reading order
    confidence: float | None = None
    checked: bool = False  # whether the file says that a person has corrected it


@dataclass(frozen=True, eq=False)
class Markup:
    kind: str  # alto or page
    image: str  # as the file names it
    size: tuple[float, ...]  # (cols, rows) in the file's units; zero if it is not given
    lines: list[MarkedLine]  # in reading order
    in_pixels: bool = True
    page: int = 1  # which page of the image, if that is a PDF or a TIFF with several
    unlined: list[MarkedLine] = field(default_factory=list)  # PAGE regions that have text and no lines, as lines


def numbers(*texts: str | None) -> list[float]:
    """The numbers in these attribute values, or none if any is missing or malformed.

    >>> numbers("1,2 3,4"), numbers("(1, 2)", "5"), numbers("1", None)
    ([1.0, 2.0, 3.0, 4.0], [1.0, 2.0, 5.0], [])
    """
    try:
        found = [float(part) for text in texts for part in re.split(r"[\s,()]+", (text or "").strip(" \t\r\n()"))]
    except ValueError:
        return []
    return found if np.isfinite(found).all() else []


def number(text: str | None, default: float) -> float:
    return next(iter(numbers(text)), default)


def points(values: list[float]) -> np.ndarray:
    return np.reshape(values if len(values) % 2 == 0 else [], (-1, 2))


def spelled_points(polygon: np.ndarray, between: str) -> str:
    return " ".join(f"{col}{between}{row}" for col, row in polygon.round().clip(0).astype(int))


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def by_block(lines: list[MarkedLine]) -> list[tuple[Block, list[MarkedLine]]]:
    """Each block with its lines. A block that has no outline gets the box around them."""
    grouped: dict[str, list[MarkedLine]] = {}
    for line in lines:
        grouped.setdefault(line.block.id, []).append(line)
    blocks = []
    for name, own in grouped.items():
        block, corners = own[0].block, np.vstack([line.polygon for line in own])
        outline = block.polygon if len(block.polygon) > 2 else rectangle(*corners.min(0), *corners.max(0))
        blocks.append((Block(name, outline, block.rotation), own))
    return blocks


def xml_text(text: str) -> str:
    return NOT_IN_XML.sub("\ufffd", text)


def free_id(wanted: str, taken: set[str]) -> str:
    """`wanted`, or a variant of it that is not among `taken`, to which it is added.

    >>> free_id("a", {"a", "a_2"})
    'a_3'
    """
    name, count = wanted, 1
    while name in taken:
        name = f"{wanted}_{(count := count + 1)}"
    taken.add(name)
    return name
