"""Writing, for users."""

from dataclasses import dataclass

from PIL import Image

from scriptvit.checkpoint import Checkpoint
from scriptvit.devices import choose_device
from scriptvit.errors import InputError
from scriptvit.files import PathLike
from scriptvit.intake import StyleSource, read_style
from scriptvit.layout.line import set_line
from scriptvit.model.generator import Generator
from scriptvit.model.running import encode_words, write_words

LONGEST_LINE = 5000


@dataclass(frozen=True)
class Scribe:
    generator: Generator

    def write(self, style: StyleSource, text: str, references: int | None = None) -> Image.Image:
        """`text` on one line, 32 px high, in the hand of `style`: a folder, a file, paths, PIL images or arrays."""
        if len(text) > LONGEST_LINE:
            raise InputError(f"The text has {len(text)} characters and a line takes {LONGEST_LINE}: split it.")
        texts = self.generator.alphabet.words(text)
        encoded = encode_words(self.generator, [word.pixels for word in read_style(style, references).words])
        return Image.fromarray(set_line(write_words(self.generator, encoded, texts)))


def load(checkpoint: PathLike | None = None, device: str | None = None) -> Scribe:
    """Load a checkpoint, by default the bundled one, onto a device, by default the fastest."""
    return Scribe(Checkpoint.load(checkpoint).generator(choose_device(device)))
