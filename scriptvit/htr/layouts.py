"""A line of a user's data, and how each layout makes one. A line's image is opened only when it is asked for."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from scriptvit.alphabet import Symbols
from scriptvit.data.markup import MarkedLine
from scriptvit.data.provenance import recorded
from scriptvit.data.xmlfile import XmlFile, portable_name
from scriptvit.errors import InputError
from scriptvit.htr.crop import Crop, cut_line, marked_page
from scriptvit.htr.symbols import parse
from scriptvit.intake.transcriptions import listed_name
from scriptvit.storage.files import read_text


@dataclass(frozen=True, eq=False)
class Line:
    id: str
    source: str  # what messages call it
    crop: Callable[[], Crop]  # raises InputError, naming the line, if it cannot be had
    text: str | None = None
    named: bool = False  # whether `text` is names between spaces
    guessed: bool = False  # whether `text` is as a reader of ours wrote it
    image: Path | None = None
    xml: XmlFile | None = None
    marked: MarkedLine | None = None  # the line as `xml` has it
    page: str = ""  # what the page that `xml` marks is called
    marked_pages: frozenset[int] = frozenset()  # the pages of `image` that XML files mark, which are not this line's
    corrected: bool = False  # whether a person has changed it in a file that a reader of ours wrote
    held_out: bool = False  # whether its table keeps it for testing or validation

    @property
    def symbols(self) -> Symbols | None:
        return None if self.text is None else parse(self.text, self.named)


def line_id(name: str) -> str:
    return portable_name(listed_name(name))


def image_line(
    name: str, image: Path | None, source: str, text: str | None = None, named: bool = False, guessed: bool = False
) -> Line:
    """A line that has an image of its own. Where that is missing, messages name `source`."""
    source = str(image or source)
    return Line(line_id(name), source, partial(Crop.whole, image, source), text, named, guessed, image)


def paired_line(name: str, image: Path | None, path: Path, named: bool) -> Line:
    """A line whose transcription is the text file at `path`."""
    text, note = read_text(path), recorded(path)
    guessed = note is not None and any(note.is_guess(own, row) for own, row in zip(note.order, text.splitlines()))
    line = image_line(name, image, str(path), text, named or bool(note and note.named), guessed)
    return replace(line, corrected=note is not None and not guessed)


def read_competition(path: Path) -> dict[str, str] | None:
    """The texts of a JSON file `{"line": "symbol symbol"}` by line. None if it is JSON of another shape."""

    def once(pairs: list[tuple[str, object]]) -> dict:
        if twice := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
            raise InputError(f"{path} lists {twice[0]!r} twice: keep one.")
        return dict(pairs)

    try:
        listed = json.loads(read_text(path), object_pairs_hook=once, parse_int=str, parse_float=str)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}): correct it.") from error
    if not isinstance(listed, dict) or not all(isinstance(text, str | None) for text in listed.values()):
        return None
    return {line_id(name): text or "" for name, text in listed.items()}


def listed_lines(path: Path, texts: dict[str, str], images: dict[str, Path], prefix: str = "") -> Iterator[Line]:
    """The lines of a JSON file in the competition's format. `images` are by the names that it may give them."""
    note = recorded(path)
    for name, text in texts.items():
        guessed = note is not None and note.is_guess(name, text)
        line = image_line(prefix + name, images.get(name), f"{name} in {path}", text, True, guessed)
        yield replace(line, corrected=note is not None and not guessed)


def by_listed_name(folder: Path, images: Iterable[Path]) -> dict[str, Path]:
    """Images under `folder` by each name that a list in it may use: their path, with or without `img/` and suffix."""
    named: dict[str, Path] = {}
    for image in images:
        relative = image.relative_to(folder)
        for path in relative, without_layout_folder(relative):
            named[line_id(str(path))] = image
            stem = line_id(str(path.with_suffix("")))
            if stem not in named or path != relative:  # `img/` goes before the folder itself
                named[stem] = image
    return named


def without_layout_folder(relative: Path) -> Path:
    """Folders such as `img` and `page` say what kind of file they hold, and are no part of a line's name."""
    is_layout = relative.parent.name in ("img", "images", "txt", "page", "alto")
    return relative.parent.parent / relative.name if is_layout else relative


def marked_lines(xml: XmlFile, lines: Iterable[MarkedLine], page: str, named: bool) -> Iterator[Line]:
    """Some lines of an ALTO or PAGE file, whose page is called `page`. They share one decoded image."""
    grey, note = cache(partial(marked_page, xml)), xml.provenance
    for line in lines:
        source = f"Line {line.id} of {xml.path}"
        crop = partial(cut_line, grey, xml.markup, line, source)
        name, guessed = line_id(f"{page}_{line.id}"), xml.is_guess(line)
        ours = note is not None and line.id not in note.kept
        in_names = named or bool(note and ours and note.named)  # as the reader that wrote it
        found = Line(name, source, crop, line.text, in_names, guessed, xml.image, xml, line, line_id(page))
        yield replace(found, corrected=ours and xml.is_typed(line))
