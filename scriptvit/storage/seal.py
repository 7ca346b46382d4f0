"""A PNG's own hash, kept inside it, which shows whether anyone has changed the file since we wrote it."""

import hashlib
import io

from PIL.PngImagePlugin import putchunk

SEAL = "scriptvit-seal"  # the key of the text chunk
HEADER_BYTES = 33  # the signature and the IHDR chunk, which must come first
CHUNK_FRAME_BYTES = 12  # a chunk's length, type and checksum


def seal(png: bytes, label: str = "") -> bytes:
    """`png` with a text chunk that holds `label` and the hash of the rest."""
    text = f"{SEAL}\0{label} {hashlib.sha256(png).hexdigest()}"
    putchunk(chunk := io.BytesIO(), b"tEXt", text.encode("latin-1"))
    return png[:HEADER_BYTES] + chunk.getvalue() + png[HEADER_BYTES:]


def sealed_label(png: bytes) -> str | None:
    """The label of a file that is still as `seal` made it, or else None.

    >>> png = bytes(100)
    >>> sealed_label(seal(png, "page 1")), sealed_label(seal(png, "page 1") + b"more"), sealed_label(png)
    ('page 1', None, None)
    """
    end = HEADER_BYTES + CHUNK_FRAME_BYTES + int.from_bytes(png[HEADER_BYTES : HEADER_BYTES + 4])
    label = png[HEADER_BYTES + 8 : end - 4].decode("latin-1").partition("\0")[2].rpartition(" ")[0]
    return label if seal(png[:HEADER_BYTES] + png[end:], label) == png else None
