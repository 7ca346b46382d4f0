"""Pages -> PNG and PDF files that say they are generated, and the words' boxes beside them."""

__lazy_modules__ = ["reportlab", "reportlab.lib.utils", "reportlab.pdfgen.canvas"]

import io
from collections.abc import Iterable
from pathlib import Path

from reportlab import rl_config
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from scriptvit.errors import InputError
from scriptvit.intake.pdf import opened_pdf
from scriptvit.layout.page import DPI, Page
from scriptvit.storage.files import STAMP, check_generated, generated_png, not_ours, write_bytes
from scriptvit.storage.results import ResultFormat

BOXES = ResultFormat("scriptvit-boxes", 1)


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


def check_free(out: Path, boxes: bool) -> None:
    if out.suffix.lower() not in (".png", ".pdf"):
        raise InputError(f"{out} is not a PNG or PDF name: end it in .png or .pdf.")
    if boxes:
        BOXES.check_free(out.with_suffix(".boxes.json"), [])
    if out.suffix.lower() == ".png":
        check_generated(out)
    elif out.exists():
        try:
            with opened_pdf(out, out.name) as document:
                about = document.get_metadata_dict()
        except InputError:
            raise not_ours(out) from None
        # A program that annotates or signs a PDF leaves its creator, and changes its producer or its date.
        if about["Creator"] != STAMP["Software"] or about["ModDate"] != about["CreationDate"]:
            raise not_ours(out)


def save_pages(pages: Iterable[Page], out: Path, boxes: bool = False) -> list[Path]:
    """One PDF, or `page.png`, `page-2.png` and so on. Nothing is written until every page is made. -> the files."""
    check_free(out, boxes)
    words: list[dict] = []

    def noted() -> Iterable[Page]:
        for number, page in enumerate(pages, 1):
            words.extend({"page": number, **box} for box in page.boxes if boxes)
            yield page

    contents = [as_pdf(noted())] if out.suffix.lower() == ".pdf" else [generated_png(page.image) for page in noted()]
    paths = [out, *(out.with_stem(f"{out.stem}-{number}") for number in range(2, len(contents) + 1))]
    for path in paths[1:]:
        check_generated(path)
    for path, content in zip(paths, contents):
        write_bytes(path, content)
    if boxes:
        paths.append(out.with_suffix(".boxes.json"))
        BOXES.write(paths[-1], {"dpi": DPI, "words": words}, {})
    return paths
