"""A specimen sheet: for each writer a row of references and, past a bar, what the generator makes of them."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from scriptvit.alphabet import Symbols
from scriptvit.checkpoint import Generator
from scriptvit.data.corpus import Corpus
from scriptvit.intake import HEIGHT
from scriptvit.intake.word import to_height
from scriptvit.layout.line import side_by_side
from scriptvit.model.running import encode_references, write_words

PANGRAM = "The quick scholar jumps over 1984 lazy foxes"
WRITERS = 14


def specimen_texts(generator: Generator, corpus: Corpus) -> list[Symbols]:
    """A pangram if the model can write it, or else texts from the data."""
    if set(PANGRAM) - {" "} <= set(generator.alphabet.symbols):
        return generator.alphabet.words(PANGRAM)
    return [text[:12] for text in corpus.texts[:: max(1, len(corpus) // 6)][:6]]


def specimen_sheet(generator: Generator, corpus: Corpus, texts: Sequence[Symbols]) -> Image.Image:
    writers = list(corpus.groups(corpus.writers).values())
    lines = []
    for words in writers[:: max(1, len(writers) // WRITERS)][:WRITERS]:
        usual = words[np.abs(corpus.widths[words] - 100).argsort(kind="stable")[:5]]
        style = encode_references(generator, [piece for word in usual for piece in corpus.reference(word)])
        references = [corpus.pixels(word) for word in usual]
        written = [to_height(word.pixels, HEIGHT) for word in write_words(generator, style, texts)]
        lines.append(side_by_side([*references, np.zeros((HEIGHT, 2), np.uint8), *written]))
    widest = max(line.shape[1] for line in lines)
    padded = [np.pad(line, ((4, 4), (4, 4 + widest - line.shape[1])), constant_values=255) for line in lines]
    return Image.fromarray(np.vstack(padded))
