"""The lines that version 0.2 took from a path, so that a run which it began goes on with the same ones.

It read one layout in each folder, took XML lines in the file's order, and turned none of them.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from scriptvit.data.provenance import DETAILS
from scriptvit.data.xmlfile import XmlFile
from scriptvit.engine.folder import RunFolder
from scriptvit.errors import InputError
from scriptvit.htr.layouts import Line, marked_lines, paired_line
from scriptvit.htr.lines import read_lines, table_lines
from scriptvit.intake.listing import image_stem, list_folder
from scriptvit.intake.transcriptions import TRANSCRIPTIONS

DATA_RULES = 2  # the version of the rules by which files become lines; 1 is that of version 0.2, which recorded none


def data_rules(run: RunFolder) -> int:
    """A run goes on reading its data by the rules that it began with."""
    began = run.record().get("settings") if (run.path / "state.pt").exists() else None
    return began.get("data_rules", 1) if began else DATA_RULES


def read_lines_as_before(path: Path, named: bool, problems: list[str]) -> Iterator[Line]:
    if not path.is_dir():
        yield from _marked([path], named, problems) or read_lines(path, named, problems)
        return
    if (path / TRANSCRIPTIONS).is_file():
        yield from table_lines(path, named)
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
                yield paired_line(stem.name, images.get(stem), text, named)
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

    def lines() -> Iterator[Line]:
        for xml in files:
            in_file_order = sorted(xml.markup.lines, key=lambda line: line.number)
            for line in marked_lines(xml, in_file_order, xml.path.stem, named, turn=False):
                yield replace(line, named=named)

    return lines() if files else None
