"""A pen's grain and edge."""

from functools import cache

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.intake.level import DARKNESS, ZOOM
from scriptvit.model.letters import PEN, Frame

SQUARE = 4  # px
TILE = 509  # px, after which the noise repeats
HAZE = 0.04  # fainter ink than this is paper, as it is in real words after intake
USUAL, UNIT = np.array([1.37, -1.16, -3.17]), np.array([0.27, 0.12, 0.3])  # of the three logarithms, on scanned hands


def measure_pen(ink: np.ndarray) -> np.ndarray:
    """A levelled uint8 word, as finely as it is drawn -> its thickness, sharpness and grain, each about 0 +- 1."""
    ink = ink * np.float32(1 / (255 * DARKNESS))
    slope = cv2.magnitude(cv2.Scharr(ink, -1, 0, 1, scale=1 / 32), cv2.Scharr(ink, -1, 1, 0, scale=1 / 32))
    edge, smooth = slope.sum() + 1e-3, cv2.GaussianBlur(ink, (3, 3), 0)
    detail = ink - smooth
    grain = np.vdot(np.abs(detail - cv2.GaussianBlur(detail, (3, 3), 0)), smooth) / (smooth.sum() + 1e-3)
    measured = np.log(np.maximum(1e-3, [2 * ink.sum() / edge, np.vdot(slope, slope) / edge, grain]))
    return ((measured - USUAL) / UNIT).clip(-5, 5).astype(np.float32)


class Pen(nn.Module):
    """Turns the synthesis network's smooth ink into a pen's, given that pen's measures and some noise.

    The synthesis network learns the mean of what a code may look like, and a mean has no grain. This network works on
    squares of 4 x 4 pixels, and changes only those pixels that hold some ink.
    """

    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = nn.Conv2d(2 * SQUARE**2, 32, 3, padding=1), nn.Conv2d(32, SQUARE**2, 3, padding=1)
        self.gains, self.tone = nn.Linear(PEN, 64), nn.Sequential(nn.Linear(PEN, 16), nn.SiLU(), nn.Linear(16, 5))
        for layer in self.last, self.gains, self.tone[-1]:
            nn.init.zeros_(layer.weight)  # type: ignore[arg-type]
            nn.init.zeros_(layer.bias)  # type: ignore[arg-type]

    def forward(self, ink: Tensor, pen: Tensor, noise: Tensor) -> Tensor:
        """Ink and Gaussian noise (word, row, col), and pens (word, PEN) -> ink."""
        near = (6 * ink).clamp(max=1)
        squares = F.pixel_unshuffle(torch.stack([3 * ink, noise * near / 2], 1), SQUARE)
        gain, shift = self.gains(pen)[..., None, None].chunk(2, 1)
        hidden = F.silu(self.first(squares.contiguous(memory_format=torch.channels_last)) * (1 + gain) + shift)
        level, linear, square, cube, grainy = self.tone(pen).float().T[..., None, None]
        change = level + ink * (linear + grainy * noise / 4 + ink * (square + ink * cube))
        inked = ink + near * (change + F.pixel_shuffle(self.last(hidden), SQUARE)[:, 0]) / 4
        return inked.minimum(2 * (inked - HAZE)).clamp(min=0)


@cache
def _noise_tile() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((TILE, TILE), np.float32)


def grain(starts: np.ndarray, frame: Frame) -> np.ndarray:
    """Noise (word, row, col) for a frame. It is tied to the plane, so a word has the same in any frame.

    `starts` (word, 2) say where on an endless sheet of noise each word lies.
    """
    sides = zip((frame.top, frame.left), (frame.rows, frame.cols))
    rows, cols = (np.arange(ZOOM * first, ZOOM * (first + count)) for first, count in sides)
    return np.stack(
        [_noise_tile().take(rows + down, 0, mode="wrap").take(cols + across, 1, mode="wrap") for down, across in starts]
    )
