"""The pages of a PDF or a TIFF, as images."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from scriptvit.errors import InputError
from scriptvit.intake.decode import ImageSource, check_size, is_pdf, opened_image, page_frames

LONGER_SIDE = 3000  # pixels of a PDF's page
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
    """-> each page of a PDF or a TIFF with the words that tell it from the others, or else the image itself."""
    count = count_pages(source, name)
    for number in range(1, count + 1):
        yield page_of(source, name, number), f" page {number}" if count > 1 else ""


def count_pages(source: ImageSource, name: str) -> int:
    if is_pdf(source):
        with opened_pdf(source, name) as document:
            return len(document)
    return len(_frames(source, name))


def page_of(source: ImageSource, name: str, number: int) -> ImageSource:
    """One page, counted from 1. An image that has only one is given back as it is."""
    if is_pdf(source):
        with opened_pdf(source, name) as document:
            _check_page(number, len(document), name)
            page = document[number - 1]
            return page.render(LONGER_SIDE / max(page.get_size())).to_pil().copy()
    frames = _frames(source, name)
    _check_page(number, len(frames), name)
    if len(frames) == 1 or isinstance(source, Image.Image | np.ndarray):
        return source
    with opened_image(source, name := f"{name} page {number}") as image:
        image.seek(frames[number - 1])
        check_size(image.width * image.height, name)
        return ImageOps.exif_transpose(image)


def _check_page(number: int, count: int, name: str) -> None:
    if not 1 <= number <= count:
        raise InputError(f"{name} has no page {number}: it has {count}.")


def _frames(source: ImageSource, name: str) -> list[int]:
    if not isinstance(source, str | os.PathLike | bytes):
        return [0]
    with opened_image(source, name) as image:
        return page_frames(image)
