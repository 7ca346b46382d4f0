"""Text files in, and files out so that nothing is lost: whole or not at all, and never over someone else's."""

import errno
import io
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from scriptvit.errors import InputError
from scriptvit.storage.seal import SEAL, seal, sealed_label

PathLike = str | os.PathLike[str]
STAMP = {"Software": "scriptvit", "Description": "Generated handwriting. No person wrote this."}


def user_path(path: PathLike) -> Path:
    """A path as a shell reads it: `~` and `~user` are home folders, and any other `~name` is a plain name."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on a name that is no user's)


def cannot_write(path: Path, error: OSError) -> InputError:
    cure = "make room, and run it again" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "choose another place"
    return InputError(f"Cannot write {path} ({error.strerror or error}): {cure}.")


def check_writable(path: Path) -> None:
    """Find out before long work whether the file `path` can be written. It leaves nothing behind."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder: give the name of a file.")
        target = path.parent.resolve() / path.name
        nearest = next(folder for folder in target.parents if folder.exists())
        with tempfile.TemporaryDirectory(prefix=".", suffix=".part", dir=nearest) as trial:
            file = trial / target.relative_to(nearest)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(bytes(4096))
    except OSError as error:
        raise cannot_write(path, error) from error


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
        raise cannot_write(path, error) from error
    except RuntimeError as error:
        if isinstance(error.__context__, OSError):  # torch.save hides a full disk behind an error of its own
            raise cannot_write(path, error.__context__) from error
        raise


def remove_drafts(folder: Path) -> None:
    """Delete what a kill inside `atomic` left behind."""
    for draft in folder.glob(".????????????.part"):
        draft.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as file:
        file.write(content)


def not_ours(path: Path) -> InputError:
    return InputError(f"{path} exists and is not as this program wrote it: move it, or choose another --out.")


def generated_png(image: Image.Image, stamp: dict[str, str] = STAMP, effort: int = 6) -> bytes:
    """A PNG that says in its metadata that it is generated."""
    info, buffer = PngInfo(), io.BytesIO()
    for key, value in stamp.items():
        info.add_text(key, value)
    image.save(buffer, "PNG", pnginfo=info, dpi=image.info.get("dpi"), compress_level=effort)
    return buffer.getvalue()


def check_generated(path: Path) -> str:
    """Only a PNG that is still as we wrote it is ever replaced. -> the label of its seal, if it has one."""
    if path.suffix.lower() != ".png":
        raise InputError(f"{path} is not a PNG name: end it in .png.")
    check_writable(path)
    if not path.exists():
        return ""
    try:
        if (label := sealed_label(path.read_bytes())) is not None:
            return label
        with Image.open(path) as old:  # releases before 0.3.0 wrote no seal
            if old.info.get("Software") == STAMP["Software"] and SEAL not in old.info:
                return ""
    except (OSError, Image.DecompressionBombError):
        pass
    raise not_ours(path)


def save_generated(image: Image.Image, path: Path, stamp: dict[str, str] = STAMP) -> None:
    check_generated(path)
    write_bytes(path, seal(generated_png(image, stamp)))


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `path` once the block has ended without an error."""
    try:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} exists already: name a new folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", suffix=".part", dir=path.parent) as around:
            (draft := Path(around, "draft")).mkdir()
            yield draft
            draft.replace(path)
    except (OSError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"Cannot write {path} ({getattr(error, 'strerror', error)}): choose another place.") from error


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it again as UTF-8.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}): check the path.") from error
