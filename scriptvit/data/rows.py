"""The layouts that `--data` reads, each as a stream of rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scriptvit.data.provenance import DETAILS, recorded
from scriptvit.data.tables import Record, csv_records, parquet_records
from scriptvit.errors import InputError
from scriptvit.intake.listing import Listing, is_hidden, list_folder
from scriptvit.intake.transcriptions import FolderTexts, folder_texts
from scriptvit.storage.files import PathLike, read_text, user_path

DATA_RULES = 2  # the version of the rules by which files become examples; 1 is that of version 0.2
SPLITS = {"test": r"test(ing|set)?|eval(uation)?|h[oe]ld.?out", "validation": r"val(id|idation|set)?|dev(elopment)?"}
SYNTHESIS_RECORD = "synthesis.json"  # lies beside the words that `scriptvit synthesize` wrote, and is no input
IAM_ROW = re.compile(r"^\w+-\w+-\d+-\d+\s+(ok|err?)\s+\d", re.MULTILINE)


@dataclass(frozen=True)
class Row:
    """One word as its source lists it. What the source leaves out is empty."""

    name: str
    image: Path | bytes | None
    text: str
    writer: str
    page: str = ""
    split: str = ""  # "test" or "validation", however the source spells that; else its own word in lower case
    problem: str = ""  # if the row is only to be named: one line with its name and the cause.

    @property
    def held_out(self) -> bool:
        """Whether its source keeps it for testing or validation, so that it must not be trained on."""
        return self.split in SPLITS


def read_rows(source: PathLike) -> Iterator[Row]:
    """IAM as downloaded, parquet, a CSV or TSV, or folders of writers with transcriptions.

    Each file in a folder is either read for some row, or named by a row that has a `problem`.
    """
    path = user_path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path.")
    if path.is_dir():
        return _folder(list_folder(path))
    if path.suffix.lower() == ".parquet":
        return map(_from_record, parquet_records(path))
    if path.suffix.lower() in (".csv", ".tsv"):
        return map(_from_record, csv_records(path))
    raise InputError(f"{path} is not a data set: give a .parquet, .csv or .tsv file, or a folder of writers.")


def writer_folders(root: Path) -> list[Path]:
    return [path for path in sorted(root.iterdir()) if path.is_dir() and not is_hidden(path.name)]


def _from_record(record: Record) -> Row:
    text, writer, page, split = (record.cells.get(key, "") for key in ("text", "writer", "page", "split"))
    if split := split.strip().lower():
        # IAM's own splits are called validationset1 and testset, and others val_2 or test-b.
        split = next((name for name, form in SPLITS.items() if re.match(rf"({form})(set)?(?![a-z])", split)), split)
    return Row(record.name, record.image, text, writer, page, split, record.problem)


def _named(name: str, problem: str) -> Row:
    return Row(name, None, "", "", problem=problem)


def _folder(listing: Listing) -> Iterator[Row]:
    """`root/<writer>/.../<image>`, or one writer's folder, and IAM if it lies there too. Unused files come last."""
    root, accounted = listing.root, {listing.root / SYNTHESIS_RECORD}
    if iam := next((path for path in (root / "ascii/words.txt", root / "words.txt") if _is_iam(path)), None):
        yield from _iam(root, iam, accounted)
    texts = folder_texts(listing, accounted)
    _drop_guesses(listing, texts)
    accounted |= texts.read
    for image in sorted({*listing.images, *texts.by_image} - accounted, key=Path.as_posix):
        if iam and image not in texts.by_image:
            continue  # IAM's lines and forms are not the words of writers called so
        accounted.add(image)
        name = str(image.relative_to(root).as_posix() if image.is_relative_to(root) else image)
        yield Row(name, image, texts.by_image.get(image, ""), _writer(image, listing))
    for path in listing.files():
        if path not in accounted:
            yield _named(path.relative_to(root).as_posix(), _why_unused(path, listing, texts, iam))


def _drop_guesses(listing: Listing, texts: FolderTexts) -> None:
    """What `htr transcribe` wrote beside an image is no transcription until someone has corrected it."""
    if not any(path.name.endswith(DETAILS) for path in listing.json):
        return
    for image, path in listing.texts.items():
        note = recorded(path) if path in texts.read else None
        if note and any(note.is_guess(line, texts.by_image[image]) for line in note.order):
            texts.by_image[image] = ""
            texts.read.remove(path)
            texts.problems[path] = f"{path} is a reader's guess that no one has corrected, so it is not used."


def _writer(image: Path, listing: Listing) -> str:
    root = listing.root
    folders = image.relative_to(root).parts[:-1] if image.is_relative_to(root) else image.parts[-2:-1]
    in_img_folder = image in listing.texts and listing.texts[image].parent == root / "txt"
    return folders[0] if folders and not in_img_folder else root.resolve().name


def _why_unused(path: Path, listing: Listing, texts: FolderTexts, iam: Path | None) -> str:
    if path in texts.problems:
        return texts.problems[path]
    if path in listing.unused:
        return f"{path} {listing.unused[path]}."
    if path in listing.tables:
        return f"{path} is a table, which is read only when it is given by its own name."
    if path.suffix.lower() in (".xml", ".json"):
        return f"{path} is not read: the texts of words go in transcriptions.json, or in a .txt beside each image."
    return f"{path} is not listed in {iam}."


def _is_iam(path: Path) -> bool:
    """A plain list of texts may well be called `words.txt` too."""
    try:
        return path.is_file() and bool(IAM_ROW.search(read_text(path)))
    except InputError:
        if path.with_name("forms.txt").is_file():
            raise
        return False


def _iam(root: Path, words: Path, accounted: set[Path]) -> Iterator[Row]:
    """The files that its rows stand for are added to `accounted`."""

    def records(path: Path) -> Iterator[list[str]]:
        return (fields for line in read_text(path).splitlines() if (fields := line.split()) and fields[0][0] != "#")

    if not (forms := words.with_name("forms.txt")).is_file():
        raise InputError(f"{forms} is missing, and it names the writers: unpack IAM's ascii.tgz there.")
    accounted |= {words, forms}
    writers = {fields[0]: fields[1] for fields in records(forms) if len(fields) > 1}
    images = root / "words" if (root / "words").is_dir() else root
    for name, *fields in records(words):
        form = name.rsplit("-", 2)[0]
        # The header lists a count of components before the box, which the download's rows lack.
        text = fields[8:] if len(fields) > 8 and fields[6].lstrip("-").isdigit() else fields[7:]
        accounted.add(image := images / form.split("-")[0] / form / f"{name}.png")
        wrong = fields[:1] in (["err"], ["er"])  # the header spells it "er"
        problem = f"{name} is marked err in {words.name}: IAM may have cut it out wrongly." * wrong
        yield Row(name, image, " ".join(text), writers.get(form, ""), form, problem=problem)
