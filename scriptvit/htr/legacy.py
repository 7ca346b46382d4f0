"""The lines that version 0.2 took from a path, so that a run which it began goes on with the same ones.

It read one layout in each folder, and took XML lines in the file's order, with their first text, and unturned.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

from scriptvit.data.markup import Element
from scriptvit.data.provenance import DETAILS
from scriptvit.data.xmlfile import XmlFile, parse_xml
from scriptvit.errors import InputError
from scriptvit.htr.crop import Crop, cut_line
from scriptvit.htr.layouts import Line, paired_line
from scriptvit.htr.lines import read_lines, table_lines
from scriptvit.intake.listing import image_stem, list_folder
from scriptvit.intake.transcriptions import TRANSCRIPTIONS


def read_lines_as_before(path: Path, named: bool, problems: list[str]) -> Iterator[Line]:
    if not path.is_dir():
        yield from _marked([path], named, problems) or read_lines(path, named, problems)
        return
    if (path / TRANSCRIPTIONS).is_file():
        yield from table_lines(path, named, lambda error: problems.append(str(error)))
        return
    listing = list_folder(path)
    top, page, alto = ([xml for xml in listing.xml if xml.parent == path / name] for name in ("", "page", "alto"))
    truths = [text for text in listing.texts.values() if text.name.endswith(".gt.txt") and path in text.parents[:2]]
    lists = [
        own
        for own in listing.json
        if own.parent == path and not own.name.endswith(DETAILS) and not own.with_name(own.name + DETAILS).exists()
    ]
    if marked := _marked(top + page or alto, named, problems):
        yield from marked
    elif truths:
        images = {image.with_name(image_stem(image)): image for image in listing.images}
        for stem, text in sorted((text.with_name(text.name.removesuffix(".gt.txt")), text) for text in truths):
            try:
                yield replace(paired_line(stem.name, images.get(stem), text, named), named=named)
            except InputError as error:
                problems.append(str(error))
    else:
        yield from read_lines(lists[0] if len(lists) == 1 else path, named, problems)


def _marked(paths: list[Path], named: bool, problems: list[str]) -> Iterator[Line] | None:
    """None if none of the files is ALTO or PAGE."""
    files = []
    for path in paths:
        try:
            files += [xml] if path.suffix.lower() == ".xml" and (xml := XmlFile.read(path)) else []
        except InputError as error:
            problems.append(str(error))

    return chain.from_iterable(_lines_of(xml, named) for xml in files) if files else None


def _lines_of(xml: XmlFile, named: bool) -> Iterator[Line]:
    root = parse_xml(xml.path)
    texts = [_text(line) for line in root.iterfind(".//{*}TextLine")]
    markup = replace(xml.markup, in_pixels=xml.markup.in_pixels or root.find(".//{*}MeasurementUnit") is None)
    page = cache(lambda: Crop.whole(xml.image, str(xml.image or xml.path)).grey)
    for line in sorted(markup.lines, key=lambda line: line.number):
        source = f"Line {line.id} of {xml.path}"
        yield Line(
            line.id, source, partial(cut_line, page, markup, line, source, turn=False), texts[line.number], named
        )


def _text(line: Element) -> str:
    """ALTO's Strings, each after a space; or PAGE's first TextEquiv, or that of each word."""
    parts = line.iterchildren("{*}String", "{*}HYP")
    strings = "".join(" " * part.tag.endswith("String") + part.get("CONTENT", "") for part in parts)
    words = (word.findtext("{*}TextEquiv/{*}Unicode", "") for word in line.iterfind("{*}Word"))
    return strings or line.findtext("{*}TextEquiv/{*}Unicode") or " ".join(words)
