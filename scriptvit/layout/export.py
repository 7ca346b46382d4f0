"""Pages -> PNG and PDF files that say they are generated, and the words' boxes beside them."""

__lazy_modules__ = ["reportlab", "reportlab.lib.utils", "reportlab.pdfgen.canvas"]

import hashlib
import io
import re
from collections.abc import Iterable
from pathlib import Path

from reportlab import rl_config
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from scriptvit.errors import InputError
from scriptvit.intake.pdf import opened_pdf
from scriptvit.layout.page import DPI, Page
from scriptvit.storage.files import STAMP, check_generated, check_writable, generated_png, not_ours, write_bytes
from scriptvit.storage.results import ResultFormat, digest
from scriptvit.storage.seal import seal, sealed_label

BOXES = ResultFormat("scriptvit-boxes", 1)
PAGE_LABEL = re.compile(r"page (\d+) of (\d+) in (\w+)")


def as_pdf(pages: Iterable[Page]) -> bytes:
    """Each page is compressed, without loss, as it comes."""
    rl_config.useA85 = 0
    canvas = Canvas(buffer := io.BytesIO())
    canvas.setCreator(STAMP["Software"])
    canvas.setAuthor(STAMP["Software"])
    canvas.setTitle("Generated handwriting")
    canvas.setSubject(STAMP["Description"])
    for page in pages:
        size = [side * 72 / DPI for side in page.image.size]
        canvas.setPageSize(size)
        canvas.drawImage(ImageReader(page.image), 0, 0, *size, mask="auto")
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def check_free(out: Path, boxes: bool) -> list[Path]:
    """Refuse an `out` that is not ours to replace. -> the later PNG pages that were written with it, if unchanged."""
    if out.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"{out} is not a PNG or PDF name: end it in .png or .pdf.")
    if boxes:
        BOXES.check_free(out.with_suffix(".boxes.json"), [])
    if out.suffix.lower() == ".pdf":
        check_writable(out)
        if out.exists() and not _is_our_pdf(out):
            raise not_ours(out)
        return []
    if not (label := PAGE_LABEL.fullmatch(check_generated(out))):
        return []
    number, count, document = int(label[1]), int(label[2]), label[3]
    if number > 1:
        raise InputError(f"{out} is page {number} of another text: move it, or choose another --out.")
    later = {_page_path(out, n): _page_label(n, count, document) for n in range(2, count + 1)}
    return [path for path, label in later.items() if _label_of(path) == label]


def save_pages(pages: Iterable[Page], out: Path, boxes: bool = False) -> list[Path]:
    """One PDF, or `page.png`, `page-2.png` and so on. Nothing is written until every page is made. -> the files.

    What an earlier call wrote to `out` is replaced whole: none of its pages or boxes stay beside the new ones.
    """
    check_free(out, boxes)
    words: list[dict] = []

    def noted() -> Iterable[Page]:
        for number, page in enumerate(pages, 1):
            words.extend({"page": number, **box} for box in page.boxes if boxes)
            yield page

    files = {out: as_pdf(noted())} if out.suffix.lower() == ".pdf" else _as_pngs(noted(), out)
    earlier = check_free(out, boxes)  # again, because a long text takes minutes
    for path in list(files)[1:]:
        # A page that has the right label already is from a call that was cut short.
        if path.exists() and path not in earlier and _label_of(path) != sealed_label(files[path]):
            raise InputError(f"{path} exists and is not a page of {out.name}: move it, or choose another --out.")
    record = out.with_suffix(".boxes.json")
    stale = [path for path in earlier if path not in files] + [record] * (not boxes and _describes(record, out))
    for path in list(files)[1:]:
        write_bytes(path, files[path])
    for path in stale:
        path.unlink()
    write_bytes(out, files[out])  # last, because until then it says which of the later pages are ours
    if boxes:
        BOXES.write(record, {"dpi": DPI, "sha256": digest(out), "words": words}, {})
    return [*files, *[record] * boxes]


def _as_pngs(pages: Iterable[Page], out: Path) -> dict[Path, bytes]:
    """Each page is sealed with its number and the hash of all the pages, which shows that they belong together."""
    pngs = [generated_png(page.image) for page in pages]
    document = hashlib.sha256(b"".join(pngs)).hexdigest()
    return {_page_path(out, n): seal(png, _page_label(n, len(pngs), document)) for n, png in enumerate(pngs, 1)}


def _page_path(out: Path, number: int) -> Path:
    return out.with_stem(f"{out.stem}-{number}") if number > 1 else out


def _page_label(number: int, count: int, document: str) -> str:
    return f"page {number} of {count} in {document}"


def _label_of(path: Path) -> str | None:
    try:
        return sealed_label(path.read_bytes())
    except OSError:
        return None


def _describes(record: Path, out: Path) -> bool:
    """Whether `record` holds the boxes of the file that is now at `out`."""
    try:
        return BOXES.read(record).get("sha256") == digest(out)
    except (InputError, OSError):
        return False


def _is_our_pdf(path: Path) -> bool:
    """A program that saves a PDF either writes it anew, without ReportLab's comment, or adds to its end."""
    try:
        with opened_pdf(path, path.name) as document:
            creator = document.get_metadata_dict()["Creator"]
    except InputError:
        return False
    _, comment, trailer = path.read_bytes().partition(b"% ReportLab generated PDF document -- digest")
    untouched = bool(comment) and trailer.count(b"%%EOF") == 1 and trailer.rstrip().endswith(b"%%EOF")
    return creator == STAMP["Software"] and untouched
