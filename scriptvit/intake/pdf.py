"""A PDF's pages as images."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scriptvit.errors import InputError
from scriptvit.intake.decode import ImageSource

LONGER_SIDE = 3000
_using = threading.Lock()  # PDFium is not thread-safe


@contextmanager
def opened_pdf(source: Any, name: str) -> Iterator[Any]:
    import pypdfium2

    try:
        with _using, pypdfium2.PdfDocument(source if isinstance(source, bytes) else Path(source)) as document:
            yield document
    except (pypdfium2.PdfiumError, OSError) as error:
        raise InputError(f"{name} is missing, broken or has a password: give a PDF that opens.") from error


def pages_of(source: ImageSource, name: str) -> Iterator[tuple[ImageSource, str]]:
    """-> each page of a PDF with the words that tell it from the others, or else the image itself."""
    path = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".pdf"
    if not path and not (isinstance(source, bytes) and source.startswith(b"%PDF")):
        yield source, ""
        return
    with opened_pdf(source, name) as document:
        count = len(document)
    for number in range(count):
        with opened_pdf(source, name) as document:
            page = document[number]
            image = page.render(LONGER_SIDE / max(page.get_size())).to_pil().copy()
        yield image, f" page {number + 1}" if count > 1 else ""
