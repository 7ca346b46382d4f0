"""Have the bundled model write the bundled example style, so that no real person's writing is shipped.

Usage: python training/write_example.py STYLE_FOLDER
"""

import json
import sys

from PIL import Image, ImageOps

import scriptvit
from scriptvit.storage.files import save_generated, write_bytes
from scriptvit.weights import EXAMPLE_STYLE

WORDS = ["chapel", "forest", "lights", "shadow", "brook"]


def main(style: str) -> None:
    scribe = scriptvit.load()
    for text in WORDS:
        word = Image.fromarray(scribe.words(style, text, height=None)[0])
        save_generated(ImageOps.expand(word, 8, 255), EXAMPLE_STYLE / f"{text}.png")
    texts = json.dumps({f"{text}.png": text for text in WORDS}, indent=1)
    write_bytes(EXAMPLE_STYLE / "transcriptions.json", f"{texts}\n".encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
