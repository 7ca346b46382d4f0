"""Which way up writing is, by a network of 13,000 weights that `training/upright.py` fits. It needs only NumPy."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scriptvit.intake.word import to_height
from scriptvit.weights import UPRIGHT

HEIGHT = 24  # pixels of a word
WINDOW = 64  # columns that make one vote, about four letters
SUREST = 6  # the largest log odds that one vote can give
MOST_COLUMNS = 60 * WINDOW
# Each convolution's channels, kernel rows, kernel columns and stride. All but the last are followed by a ReLU.
LAYERS = ((16, 5, 5, 2), (24, 3, 3, 2), (32, 4, 3, 1), (1, 1, 1, 1))


def ink_of(word: np.ndarray) -> np.ndarray:
    """uint8, dark on white -> float32 (HEIGHT, col), 0 for paper and 1 for the word's own darkest ink."""
    ink = 255 - to_height(word, HEIGHT).astype(np.float32)
    return ink / max(float(ink.max()), 1)


def upright_evidence(words: Sequence[np.ndarray]) -> float:
    """Above 0 if these clean words of one hand seem upright, and below 0 if they seem upside down.

    A hand or a script that misleads the network does so in every word. So this is the mean vote, drawn towards 0 when
    the votes are few, and not their sum.
    """
    votes = _votes(words).clip(-SUREST, SUREST) if words else np.zeros(0)
    return float(votes.sum() / (len(votes) + 2))


def _votes(words: Sequence[np.ndarray]) -> np.ndarray:
    """For each stretch of about four letters, the log odds that it is upright and not upside down.

    Turning the words over changes only the signs, so the network has no leaning of its own.
    """
    inks = [np.pad(ink_of(word), ((0, 0), (3, 3))) for word in words]
    strip = np.hstack(inks)[:, :MOST_COLUMNS]
    count = max(1, round(strip.shape[1] / WINDOW))
    strip = np.pad(strip, ((0, 0), (0, max(0, count * WINDOW - strip.shape[1]))))[:, : count * WINDOW]
    windows = np.stack(np.split(strip, count, axis=1))
    return _score(windows) - _score(windows[:, ::-1, ::-1])


def _score(windows: np.ndarray) -> np.ndarray:
    values = windows[:, None]
    for number, ((weight, bias), (_, rows, cols, stride)) in enumerate(zip(_weights(), LAYERS)):
        patches = sliding_window_view(values.clip(0) if number else values, (rows, cols), (2, 3))
        values = np.einsum("bircyx,oiyx->borc", patches[:, :, ::stride, ::stride], weight, optimize=True)
        values = values + bias[:, None, None]
    return values.sum((1, 2, 3))


@cache
def _weights() -> list[tuple[np.ndarray, np.ndarray]]:
    """The file has one line for each output channel: its kernel, then its bias."""
    lines, layers = iter(UPRIGHT.read_text("ascii").splitlines()), []
    for channels, rows, cols, _ in LAYERS:
        table = np.array([next(lines).split() for _ in range(channels)], np.float32)
        layers.append((table[:, :-1].reshape(channels, -1, rows, cols), table[:, -1]))
    return layers
