"""The pages of a PDF or a TIFF, as images."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from scriptvit.errors import InputError
from scriptvit.intake.decode import ImageSource, check_size, opened_image

LONGER_SIDE = 3000  # pixels of a PDF's page
SUBFILE_TYPE = 254  # the TIFF tag that says what a frame is
PREVIEW_OR_MASK = 0b101  # its bits for a frame that is not a page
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
    if _is_pdf(source):
        with opened_pdf(source, name) as document:
            return len(document)
    return len(_tiff_frames(source, name))


def page_of(source: ImageSource, name: str, number: int) -> ImageSource:
    """One page, counted from 1. An image that has only one is given back as it is."""
    if _is_pdf(source):
        with opened_pdf(source, name) as document:
            _check_page(number, len(document), name)
            page = document[number - 1]
            return page.render(LONGER_SIDE / max(page.get_size())).to_pil().copy()
    frames = _tiff_frames(source, name)
    _check_page(number, len(frames), name)
    if frames == [0] or isinstance(source, Image.Image | np.ndarray):
        return source
    with opened_image(source, name := f"{name} page {number}") as image:
        image.seek(frames[number - 1])
        check_size(image.width * image.height, name)
        return ImageOps.exif_transpose(image)


def _check_page(number: int, count: int, name: str) -> None:
    if not 1 <= number <= count:
        raise InputError(f"{name} has no page {number}: it has {count}.")


def _is_pdf(source: ImageSource) -> bool:
    if isinstance(source, bytes):
        return source.startswith(b"%PDF")
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".pdf"


def _tiff_frames(source: ImageSource, name: str) -> list[int]:
    """The frames that are pages. The further frames of other formats are previews, depth maps or animation."""
    if not isinstance(source, str | os.PathLike | bytes):
        return [0]
    with opened_image(source, name) as image:
        if image.format != "TIFF":
            return [0]
        kinds = [frame.getexif().get(SUBFILE_TYPE, 0) for frame in ImageSequence.Iterator(image)]
    return [number for number, kind in enumerate(kinds) if not kind & PREVIEW_OR_MASK] or [0]
