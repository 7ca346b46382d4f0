"""Text files in, and files out so that nothing is lost: whole or not at all, and never over someone else's."""

import io
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from scriptvit.errors import InputError

PathLike = str | os.PathLike[str]
STAMP = {"Software": "scriptvit", "Description": "Generated handwriting. No person wrote this."}


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended without an error."""
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}): choose another place.") from error


def remove_drafts(folder: Path) -> None:
    """Delete what a kill inside `atomic` left behind."""
    for draft in folder.glob(".????????????.part"):
        draft.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as file:
        file.write(content)


def not_ours(path: Path) -> InputError:
    return InputError(f"{path} exists and is not as this program wrote it: move it, or choose another --out.")


def generated_png(image: Image.Image) -> bytes:
    """A PNG that says in its metadata that it is generated."""
    info, buffer = PngInfo(), io.BytesIO()
    for key, value in STAMP.items():
        info.add_text(key, value)
    image.save(buffer, "PNG", pnginfo=info)
    return buffer.getvalue()


def save_generated(image: Image.Image, path: Path) -> None:
    """Save generated handwriting. Only an earlier generated PNG is ever replaced."""
    if path.suffix.lower() != ".png":
        raise InputError(f"{path} is not a PNG name: end it in .png.")
    if path.exists():
        try:
            with Image.open(path) as old:
                ours = old.info.get("Software") == STAMP["Software"]
        except (OSError, Image.DecompressionBombError):
            ours = False
        if not ours:
            raise not_ours(path)
    write_bytes(path, generated_png(image))


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}): check the path.") from error
