"""Any image -> upright 8-bit grey."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
from PIL import Image, ImageOps, ImageSequence
from pillow_heif import register_heif_opener

from scriptvit.errors import InputError
from scriptvit.storage.files import PathLike

ImageSource = PathLike | bytes | Image.Image | np.ndarray
MAX_PIXELS = 100_000_000
FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF", "PPM", "JPEG2000", "AVIF", "HEIF")
SUBFILE_TYPE = 254  # the TIFF tag that says what a frame is
PREVIEW_OR_MASK = 0b101  # its bits for a frame that is not a page
register_heif_opener(thumbnails=False)


def decode(source: ImageSource, name: str) -> np.ndarray:
    """-> uint8 (row, col), turned as its EXIF tag says. `name` is what messages call it."""
    return to_grey(upright(source, name)[0])


def upright(source: ImageSource, name: str, enough: int | None = None) -> tuple[Image.Image, float]:
    """-> the image, and how many times larger the file's is. A JPEG may shrink to a longer side of `enough`."""
    if isinstance(source, np.ndarray):
        return _from_array(source, name), 1.0
    if not isinstance(source, str | os.PathLike | bytes | Image.Image):
        raise InputError(f"{name} is a {type(source).__name__}: give a path, a PIL image or a NumPy array.")
    if isinstance(source, Image.Image):
        with _explained(name):
            check_size(source.width * source.height, name)
            return ImageOps.exif_transpose(source), 1.0
    if is_pdf(source):
        raise InputError(f"{name} is a PDF where one image is wanted: save it as PNG or JPEG.")
    with opened_image(source, name) as image:
        if (count := len(page_frames(image))) > 1:
            raise InputError(f"{name} has {count} pages where one image is wanted: save each as a file of its own.")
        check_size(image.width * image.height, name)
        longer = max(image.size)
        if enough:
            image.draft(None, (max(1, image.width * enough // longer), max(1, image.height * enough // longer)))
        ImageOps.exif_transpose(image, in_place=True)
        return image, longer / max(image.size)


def is_pdf(source: ImageSource) -> bool:
    if isinstance(source, bytes):
        return source.startswith(b"%PDF")
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".pdf")


def page_frames(image: Image.Image) -> list[int]:
    """The frames of an open file that are pages. Beyond TIFF, further frames are previews, depth maps or animation."""
    if image.format != "TIFF":
        return [0]
    kinds = [frame.getexif().get(SUBFILE_TYPE, 0) for frame in ImageSequence.Iterator(image)]
    frames = [number for number, kind in enumerate(kinds) if not kind & PREVIEW_OR_MASK] or [0]
    image.seek(frames[0])
    return frames


@contextmanager
def opened_image(source: PathLike | bytes, name: str) -> Iterator[Image.Image]:
    """The file as Pillow opens it. Whatever goes wrong while it is open becomes an `InputError`."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    with _explained(name), Image.open(file, formats=FORMATS) as image:
        yield image


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"Cannot open {name} ({error.strerror}): check the path.") from error
    except (OSError, SyntaxError, ValueError, TypeError, KeyError, EOFError, RuntimeError) as error:
        raise InputError(f"{name} is broken or not an image: remove it, or save it again as PNG or JPEG.") from error


def _too_large(name: str) -> InputError:
    return InputError(f"{name} has over {MAX_PIXELS // 10**6} megapixels: crop it, or scale it down.")


def check_size(pixels: int, name: str) -> None:
    if pixels > MAX_PIXELS:
        raise _too_large(name)


def _from_array(array: np.ndarray, name: str) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if not shaped or not array.size or array.dtype.kind not in "buif":
        raise InputError(f"{name} is {array.dtype} {array.shape}: give numbers as (row, col) or (row, col, channel).")
    check_size(array.shape[0] * array.shape[1], name)
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity: fill those pixels with the paper's value.")
    return Image.fromarray(_eight_bits(array))


def _eight_bits(values: np.ndarray) -> np.ndarray:
    """Scale from the smallest usual range that holds the values: [0, 1], [-1, 1], or 8, 12 or 16 bits."""
    if values.dtype == np.uint8:
        return values
    low, high = float(values.min()), float(values.max())
    white = next((top for top in (1, 255, 4095, 65535) if high <= 1.1 * top), high)
    black = -white if low < -0.1 * white else 0
    return ((values.astype(np.float32) - black) * (255 / (white - black))).round().clip(0, 255).astype(np.uint8)


def to_grey(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        return _eight_bits(np.nan_to_num(np.asarray(image)))
    if image.mode == "LAB":
        return np.asarray(image.getchannel("L"))
    if not image.has_transparency_data:
        return np.asarray(image.convert("L"))
    grey, alpha = (np.asarray(band) for band in image.convert("RGBA").convert("LA").split())
    return _flatten(grey, alpha)


def _flatten(grey: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Put paper behind the transparent pixels. What is opaque is either a cut-out of paper, or the ink itself."""
    solid = alpha > alpha.max() // 2
    if alpha.min() == 255 or not solid.any():
        return grey if solid.any() else np.full_like(grey, 255)
    shown = grey[solid]
    _, _, width, height = cv2.boundingRect(solid.view(np.uint8))
    is_paper = shown.size > 0.6 * width * height and np.ptp(shown) > 16
    behind = float(np.median(shown)) if is_paper else 0.0 if shown.min() > 200 else 255.0
    return (behind + (grey.astype(np.float32) - behind) * alpha / 255).round().astype(np.uint8)
