"""An ALTO or PAGE file on disk: open it, find its image, and write it back or anew."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import quote, unquote

from lxml import etree

from scriptvit.data import alto, pagexml
from scriptvit.data.markup import NOT_IN_XML, Element, MarkedLine, Markup
from scriptvit.data.provenance import Provenance, recorded
from scriptvit.errors import InputError
from scriptvit.intake.listing import image_files
from scriptvit.intake.pdf import count_pages
from scriptvit.intake.transcriptions import listed_name

KINDS = {"alto": "alto", "PcGts": "page"}  # by the name of the root element
FORMATS = {"alto": alto, "page": pagexml}
INSTRUCTION = "scriptvit"  # the provenance is a processing instruction, which every version of both schemas allows
WORKSPACE_DEPTH = 3  # how many folders above an XML file its image's path may start
IMAGE_FOLDERS = ("img", "images")


@dataclass(frozen=True, eq=False)
class XmlFile:
    path: Path
    markup: Markup
    provenance: Provenance | None  # None if no reader of ours wrote in it

    @classmethod
    def read(cls, path: Path) -> "XmlFile | None":
        """None if it is XML of another kind."""
        root = parse_xml(path)
        if (kind := KINDS.get(etree.QName(root).localname)) is None:
            return None
        if len(pages := root.findall(".//{*}Page")) != 1:
            raise InputError(f"{path} has {len(pages)} pages: export one file for each page.")
        markup = FORMATS[kind].read(root, pages[0])
        # Version 0.2 gave the number of a PDF's page in the file's name alone.
        if markup.page == 1 and (numbered := re.search(r"_page_(\d+)$", path.stem)):
            markup = replace(markup, page=int(numbered[1]))
        inside = next((Provenance.from_text(note.text or "") for note in _instructions(root)), None)
        return cls(path, markup, inside or recorded(path))

    def is_guess(self, line: MarkedLine) -> bool:
        """Whether a reader of ours wrote the line's text, and nobody has changed it or marked it as corrected."""
        return bool(self.provenance and not line.checked and self.provenance.is_guess(line.id, line.text))

    def is_typed(self, line: MarkedLine) -> bool:
        return bool(line.text) and not self.is_guess(line)

    @cached_property
    def image(self) -> Path | None:
        found = filter(os.path.isfile, self._candidates())  # which, unlike Path's, takes any name in Python 3.12
        return next(found, None)

    @cached_property
    def page_number(self) -> int:
        """Which page of its image it marks. With an image of one page, ALTO's number is that in the whole book."""
        if self.image is None:
            return self.markup.page if Path(self.markup.image).suffix.lower() == ".pdf" else 1
        with suppress(InputError):  # a broken image is named when its lines are cut
            if self.markup.page > 1 and count_pages(self.image, "") > 1:
                return self.markup.page
        return 1

    def _candidates(self) -> Iterator[Path]:
        """Where the image may be, likeliest first. Exports often name a path on another machine, or another format."""
        folder = self.path.parent
        above = [folder, *(_above(folder, levels) for levels in range(1, WORKSPACE_DEPTH + 1))]
        if self.provenance and self.provenance.image:
            yield folder / _unquoted(self.provenance.image)
        named = re.sub(r"^file:(//)?", "", self.markup.image.replace("\\", "/"))
        paths = [Path(spelling) for spelling in dict.fromkeys([named, _unquoted(named)]) if named]
        for path in paths:
            if not path.is_absolute():
                yield from (start / path for start in above[: None if len(path.parts) > 1 else 2])
        near = [*above[:2], *(start / name for start in above[:2] for name in IMAGE_FOLDERS)]
        yield from (start / path.name for start in near for path in paths)
        yield from (path for path in paths if path.is_absolute())
        near = [start for start in near if os.access(start, os.R_OK) and start.is_dir()]
        for stem in self.path.stem, *(path.stem for path in paths):
            for start in near:
                if name := _images_by_stem(start.resolve(), start.stat().st_mtime_ns).get(listed_name(stem).lower()):
                    yield start / name

    def filled_in(self, guesses: Mapping[int, MarkedLine], provenance: Provenance) -> bytes:
        """The file with the text of some lines, which `guesses` has by their `number`, replaced. All else is kept."""
        FORMATS[self.markup.kind].fill(root := parse_xml(self.path), guesses)
        return _serialised(root, provenance)


def new_xml(markup: Markup, provenance: Provenance | None = None) -> bytes:
    """A file in pixels, as ALTO 4.2 or PAGE 2019. Every line needs a polygon and a baseline."""
    root = FORMATS[markup.kind].new(replace(markup, image=portable_name(markup.image)))
    etree.indent(root)
    return _serialised(root, provenance)


def portable_name(name: str) -> str:
    """A file's name for XML or JSON. Bytes that are not UTF-8, as in a Latin-1 name, are spelled as in a URL.

    >>> portable_name("caf\\udce9 é.png")
    'caf%E9 é.png'
    """
    return NOT_IN_XML.sub(lambda found: quote(os.fsencode(found[0])), name)


@lru_cache(maxsize=8)  # a folder of a thousand pages is listed once, and not once for each
def _images_by_stem(folder: Path, _modified: int) -> dict[str, str]:
    return {listed_name(image.stem).lower(): image.name for image in reversed(image_files(folder))}


def _unquoted(name: str) -> str:
    return unquote(name, errors="surrogateescape")


def _above(folder: Path, levels: int) -> Path:
    return Path(os.path.normpath(folder.joinpath(*[".."] * levels)))


def parse_xml(path: Path) -> Element:
    try:
        return etree.fromstring(path.read_bytes().lstrip(), etree.XMLParser(resolve_entities=False, no_network=True))
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}): check the path.") from error
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path} is not XML ({error.msg[:120]}): export it again.") from error


def _instructions(root: Element) -> list[Element]:
    return [node for node in root.itersiblings(etree.PI, preceding=True) if node.target == INSTRUCTION]


def _serialised(root: Element, provenance: Provenance | None) -> bytes:
    if provenance:
        note = json.dumps(provenance.as_json()).replace(">", "\\u003e")  # "?>" would end the instruction
        if earlier := _instructions(root):
            earlier[0].text = note
        else:
            root.addprevious(etree.PI(INSTRUCTION, note))
    nodes = [*reversed(list(root.itersiblings(preceding=True))), root, *root.itersiblings()]
    if root.getroottree().docinfo.doctype:  # which only the whole tree can write
        nodes = [root.getroottree()]
    parts = (etree.tostring(node, encoding="unicode") for node in nodes)
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *parts, ""]).encode()
