"""The lines that were read on one page -> its ALTO or PAGE file."""

import os
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import numpy as np

from scriptvit.data.markup import MarkedLine, Markup, free_id, rectangle
from scriptvit.data.provenance import Provenance, checksum
from scriptvit.data.xmlfile import XmlFile, new_xml
from scriptvit.htr.transcript import ReadLine


def page_as_xml(
    lines: list[ReadLine], chosen: set[ReadLine], format: str | None, folder: Path
) -> tuple[bytes, Provenance]:
    """A file for `folder`, in which the `chosen` lines have the reader's text and the others keep theirs."""
    first, xml = lines[0], lines[0].xml
    image = _path_from(folder, first.image) if first.image else ""
    guesses = {
        marked.number: replace(marked, text=line.text, confidence=line.confidence, checked=False)
        for number, line in enumerate(lines)
        if line in chosen and (marked := line.marked or _new_line(line, number))
    }
    after = [guesses.get(line.number, line) for line in xml.markup.lines] if xml else list(guesses.values())
    is_new = xml is None or format not in (None, xml.markup.kind)
    if xml and is_new:
        after = _converted(xml, after + xml.markup.unlined, lines)
    # A line that could not be read this time may still hold an earlier guess.
    ours = {*guesses, *(line.number for line in xml.markup.lines if xml.is_guess(line))} if xml else set(guesses)
    provenance = Provenance(
        guesses=frozenset(checksum(line.id, line.text) for line in after if line.number in ours),
        kept=frozenset(line.id for line in after if line.text and line.number not in ours),
        named=first.named if guesses else None,
        image=quote(os.fsencode(image)),
    )
    if xml and not is_new:
        return xml.filled_in(guesses, provenance), provenance
    markup = Markup(format or "alto", image or first.page, first.size, after, page=first.page_number)
    return new_xml(markup, provenance), provenance


def _path_from(folder: Path, image: Path) -> str:
    return Path(os.path.relpath(image.parent.resolve(), folder.resolve()), image.name).as_posix()


def _new_line(line: ReadLine, number: int) -> MarkedLine:
    return MarkedLine(f"line_{number + 1}", line.polygon.clip(0, line.size), "", line.baseline, number=number)


def _converted(xml: XmlFile, marked: list[MarkedLine], lines: list[ReadLine]) -> list[MarkedLine]:
    """For a file of the other format: in pixels, with a baseline on every line and IDs that its schema allows."""
    size, read = lines[0].size, {line.marked.number: line for line in lines if line.marked}
    scale, taken = np.divide(size, xml.markup.size) if all(xml.markup.size) else 1, set[str]()
    names = [free_id(_valid_id(line.id, "line"), taken) for line in marked]
    blocks = {
        block: replace(block, id=free_id(_valid_id(block.id, "block"), taken), polygon=block.polygon * scale)
        for block in dict.fromkeys(line.block for line in marked)
    }
    converted = []
    for line, name in zip(marked, names):
        polygon, baseline = line.polygon * scale, line.baseline * scale
        known = next((points for points in (polygon, baseline) if len(points)), np.zeros((1, 2)))
        box = rectangle(*known.min(0), *known.max(0))
        if len(baseline) < 2:
            baseline = read[line.number].baseline if line.number in read else box[[3, 2]]
        polygon = polygon if len(polygon) > 2 else box
        converted.append(replace(line, id=name, polygon=polygon, baseline=baseline, block=blocks[line.block]))
    return converted


def _valid_id(name: str, kind: str) -> str:
    name = re.sub(r"[^\w.-]", "_", name)
    return name if re.match(r"[^\W\d]", name) else f"{kind}_{name}"
