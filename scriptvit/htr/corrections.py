"""Corrected lines, saved as training data in the competition's layout."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from scriptvit.errors import InputError
from scriptvit.htr.symbols import spell
from scriptvit.storage.files import PathLike, generated_png, not_ours, user_path, write_bytes


def save_correction(grey: np.ndarray, symbols: Sequence[str], folder: PathLike) -> Path:
    """Add a line to `folder`, as `img/<id>.png` and `txt/<id>.txt`. The id is the image's hash, so correcting a line
    again replaces its text and nothing else. -> the text's file."""
    if not symbols:
        raise InputError("The line is empty: give its symbols.")
    folder, name = (
        user_path(folder),
        hashlib.sha256(repr(grey.shape).encode() + grey.tobytes()).hexdigest()[:16],
    )
    if folder.is_dir() and not (folder / "txt").is_dir() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files: name a new folder, or one with earlier corrections.")
    if other := next(folder.glob("[!.]*.json"), None):  # it would be read in place of txt/
        raise not_ours(other)
    write_bytes(text := folder / "txt" / f"{name}.txt", f"{spell(symbols, True)}\n".encode())
    write_bytes(folder / "img" / f"{name}.png", generated_png(Image.fromarray(grey), {}))
    return text
