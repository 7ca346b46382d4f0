"""Any file or folder that holds lines -> a stream of them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from scriptvit.data.rows import read_rows
from scriptvit.data.xmlfile import XmlFile
from scriptvit.errors import InputError
from scriptvit.htr.crop import Crop
from scriptvit.htr.folders import Folder
from scriptvit.htr.layouts import (
    Line,
    by_listed_name,
    image_line,
    line_id,
    listed_lines,
    marked_lines,
    paired_line,
    read_competition,
)
from scriptvit.intake.listing import TABLE_SUFFIXES, image_stem, list_folder
from scriptvit.storage.files import PathLike, user_path


def read_lines(
    source: PathLike,
    named: bool = False,
    problems: list[str] | None = None,
    need_text: bool = True,
    left_out: list[str] | None = None,
) -> Iterator[Line]:
    """`named` says that running text holds names. Without `need_text`, only the images are wanted.

    A file that cannot be read is added to `problems`, or raises InputError if that is not given. Other files that a
    folder holds in vain are added to `left_out`, which by default is `problems`.
    """

    def unreadable(error: InputError) -> None:
        if problems is None:
            raise error
        problems.append(str(error))

    path = user_path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path.")
    if path.is_dir():
        unused = next((own for own in (left_out, problems) if own is not None), [])
        yield from Folder(path, named, need_text, unreadable, unused.append).lines()
    elif path.suffix.lower() in TABLE_SUFFIXES:
        yield from table_lines(path, named, unreadable)
    else:
        try:
            yield from _file_lines(path, named, need_text)
        except InputError as error:
            unreadable(error)


def table_lines(path: Path, named: bool, unreadable: Callable[[InputError], None]) -> Iterator[Line]:
    for row in read_rows(path):
        if row.problem:
            unreadable(InputError(row.problem))
            continue
        crop = partial(Crop.whole, row.image, row.name)
        yield Line(line_id(row.name.removesuffix(".png")), row.name, crop, row.text, named, held_out=row.held_out)


def _file_lines(path: Path, named: bool, need_text: bool) -> Iterator[Line]:
    suffix = path.suffix.lower()
    if suffix == ".xml":
        if (xml := XmlFile.read(path)) is None:
            raise InputError(f"{path} is neither ALTO nor PAGE: export it as one of them.")
        if not xml.markup.lines:
            raise InputError(f"{path} marks no lines: give its image, in which they are found.")
        yield from marked_lines(xml, xml.markup.lines, path.stem, named)
    elif suffix == ".json":
        if (texts := read_competition(path)) is None:
            raise InputError(f'{path} has another shape: write it as {{"line": "symbol symbol"}}.')
        yield from listed_lines(path, texts, by_listed_name(path.parent, _images_for(path.parent, texts)))
    elif suffix == ".txt":
        pairs = list_folder(path.parent, subfolders=False).texts
        image = next((image for image, text in pairs.items() if text.name == path.name), None)
        yield paired_line(path.stem.removesuffix(".gt"), image, path, named)
    elif need_text and (text := list_folder(path.parent, subfolders=False).texts.get(path)):
        yield paired_line(image_stem(path), path, text, named)
    else:
        yield image_line(path.stem, path, "")


def _images_for(folder: Path, texts: dict[str, str]) -> list[Path]:
    """The images that a list may mean. It may lie in a large folder, so only the subfolders that it names are read."""
    inner = {Path(name).parent for name in texts} | {Path()}
    inner = {path for path in inner if not path.is_absolute() and ".." not in path.parts}
    folders = sorted(folder / path / name for path in inner for name in ("", "img", "images"))
    return [image for own in folders if own.is_dir() for image in list_folder(own, subfolders=False).images]


def is_chart(source: PathLike) -> bool:
    """Whether it is a folder with one folder of example images for each symbol, and no transcriptions."""
    root = user_path(source)
    if not root.is_dir():
        return False
    listing = list_folder(root)
    symbols = {image.parent for image in listing.images if image.parent.parent == root}
    lists = [path for path in listing.json if not (path.parent / "model.pt").exists()]
    return len(symbols) > 1 and not (listing.texts or listing.xml or lists or (root / "txt").is_dir())
