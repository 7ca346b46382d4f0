"""The layouts that hold lines, each as a stream. A line's image is opened only when it is asked for."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from scriptvit.alphabet import Symbols
from scriptvit.data.rows import read_rows, writer_folders
from scriptvit.errors import InputError
from scriptvit.htr.crop import Crop, cut_polygon
from scriptvit.htr.markup import Markup, read_markup
from scriptvit.htr.symbols import parse
from scriptvit.intake.sources import image_files
from scriptvit.intake.transcriptions import TRANSCRIPTIONS, listed_name
from scriptvit.storage.files import PathLike, read_text

TRUTH, DETAILS = ".gt.txt", ".details.json"


@dataclass(frozen=True, eq=False)
class Line:
    id: str
    crop: Callable[[], Crop]  # raises InputError, naming the line, if it cannot be had
    symbols: Symbols | None = None
    image: Path | None = None
    markup: Path | None = None
    number: int = 0  # its place in `markup`
    unreadable: str = ""  # why its text could not be read


def read_lines(
    source: PathLike, named: bool = False, problems: list[str] | None = None, need_text: bool = True
) -> Iterator[Line]:
    """`named` says that running text holds names. Files that cannot be read are added to `problems`, if given."""
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path.")
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix in (".parquet", ".csv", ".tsv") or (path / TRANSCRIPTIONS).is_file():
        for row in read_rows(path):
            yield Line(row.name.removesuffix(".png"), partial(Crop.whole, row.image, row.name), parse(row.text, named))
    elif suffix == ".json":
        yield from _listed(path.parent, read_competition(path))
    elif suffix == ".xml":
        if (lines := _xml(path, named, problems)) is None:
            raise InputError(f"{path} is neither ALTO nor PAGE: export it as one of them.")
        yield from lines
    elif suffix:
        yield _pair(path.with_suffix(""), path, path.stem, named)
    else:
        yield from _folder(path, named, problems, need_text)


def read_competition(path: Path) -> dict[str, Symbols]:
    def once(pairs: list[tuple[str, object]]) -> dict:
        if twice := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
            raise InputError(f"{path} lists {twice[0]!r} twice: keep one.")
        return dict(pairs)

    try:
        listed = json.loads(read_text(path), object_pairs_hook=once, parse_int=str, parse_float=str)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}): correct it.") from error
    if not isinstance(listed, dict) or not all(isinstance(text, str | None) for text in listed.values()):
        raise InputError(f'{path} has another shape: write it as {{"line": "symbol symbol"}}.')
    return {listed_name(name): parse(text or "", True) for name, text in listed.items()}


def _visible(folder: Path, pattern: str) -> list[Path]:
    found = folder.glob(pattern)
    return sorted(
        p for p in found if not any(part.startswith((".", "__MACOSX")) for part in p.relative_to(folder).parts)
    )


def _xml(path: Path, named: bool, problems: list[str] | None) -> Iterator[Line] | None:
    """None if it is XML of another kind."""
    try:
        markup = read_markup(path)
    except InputError as error:
        if problems is None:
            raise
        problems.append(str(error))
        return iter(())
    return None if markup is None else _marked(path, markup, named)


def _folder(root: Path, named: bool, problems: list[str] | None, need_text: bool) -> Iterator[Line]:
    marked = False
    for path in [*_visible(root, "*.[xX][mM][lL]"), *_visible(root, "page/*.xml")] or _visible(root, "alto/*.xml"):
        if (lines := _xml(path, named, problems)) is not None:
            marked = True
            yield from lines
    if marked:
        return
    lists = [p for p in _visible(root, "*.json") if not _is_ours(p)]
    if truths := _visible(root, f"*{TRUTH}") + _visible(root, f"*/*{TRUTH}"):
        images = {_stem(p): p for folder in {truth.parent for truth in truths} for p in image_files(folder)}
        for stem in sorted({*images, *(p.with_name(p.name.removesuffix(TRUTH)) for p in truths)}):
            yield _pair(stem, images.get(stem), listed_name(str(stem.relative_to(root))), named)
    elif len(lists) == 1:
        yield from _listed(root, read_competition(lists[0]), True)
    elif texts := _visible(root, "txt/*.txt"):
        yield from _listed(root, {listed_name(p.stem): parse(read_text(p), True) for p in texts}, True)
    elif lists and need_text:
        raise InputError(f"{root} holds {len(lists)} JSON files: name the one with the transcriptions.")
    else:
        yield from _listed(root, {}, True)


def _is_ours(path: Path) -> bool:
    """A reader's own output must never be taken for the truth."""
    return path.name.endswith(DETAILS) or path.with_name(path.name + DETAILS).exists() or path.name == "synthesis.json"


def _stem(image: Path) -> Path:
    """OCRopus and Kraken call the image of `line.gt.txt` `line.png`, `line.bin.png` or `line.nrm.png`."""
    return image.with_name(image.stem.removesuffix(".bin").removesuffix(".nrm"))


def _pair(stem: Path, image: Path | None, name: str, named: bool) -> Line:
    truth = stem.with_name(stem.name + TRUTH)
    try:
        symbols = parse(read_text(truth), named) if truth.is_file() else None
    except InputError as error:
        return Line(name, partial(_fail, str(error)), unreadable=str(error))
    return Line(name, partial(Crop.whole, image, str(image or truth)), symbols, image)


def _fail(problem: str) -> Crop:
    raise InputError(problem)


def _listed(root: Path, texts: dict[str, Symbols], with_unlisted: bool = False) -> Iterator[Line]:
    folder = next((root / name for name in ("img", "images") if (root / name).is_dir()), root)
    files = image_files(folder)
    stems = Counter(path.stem for path in files)
    images = {listed_name(p.name if stems[p.stem] > 1 or listed_name(p.name) in texts else p.stem): p for p in files}
    for name in dict.fromkeys([*texts, *(images if with_unlisted else ())]):
        image = images.get(name)
        yield Line(name, partial(Crop.whole, image, str(image or f"{name} in {root}")), texts.get(name), image)


def _marked(path: Path, markup: Markup, named: bool) -> Iterator[Line]:
    wanted = Path(markup.image.replace("\\", "/")).name
    beside = [folder / wanted for folder in (path.parent, path.parent.parent) if wanted]
    image = next((p for p in beside if p.is_file()), None) or next(
        (p for folder in (path.parent, path.parent.parent) for p in image_files(folder) if p.stem == path.stem), None
    )
    page = cache(lambda: Crop.whole(image, str(image or f"{path} ({wanted} is not beside it)")).grey)
    for number, region in enumerate(markup.regions):
        crop = partial(cut_polygon, page, markup, region.polygon, f"Line {region.id} of {path}")
        yield Line(f"{path.stem}_{region.id}", crop, parse(region.text, named), image, path, number)


def is_chart(source: PathLike) -> bool:
    """Whether it is a folder with one folder of example images for each symbol, and no transcriptions."""
    root = Path(source).expanduser()
    if not root.is_dir() or any(_visible(root, f"{depth}*.{end}") for depth in ("", "*/") for end in ("json", "xml")):
        return False
    folders = [folder for folder in writer_folders(root) if image_files(folder)]
    return len(folders) > 1 and not _visible(root, f"*/*{TRUTH}") and not (root / "txt").is_dir()
