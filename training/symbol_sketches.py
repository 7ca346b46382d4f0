"""How each symbol that training sees too seldom is made from letters that the generator writes well."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline


@dataclass(frozen=True)
class Sketch:
    """Strokes are curves through points (right, up) in the upright box of the stand-in, from (0, 0) to (1, 1)."""

    stand_in: str
    strokes: tuple
    shown: bool = True  # False: the stand-in gives only the box
    widen: float = 1.0
    room_for: str = ""  # the word is laid out as if it also held this symbol

    def points(self) -> np.ndarray:
        curves = (make_interp_spline(np.linspace(0, 1, len(s)), s, min(3, len(s) - 1)) for s in self.strokes)
        return np.vstack([curve(np.linspace(0, 1, 400)) for curve in curves])


def ring(right: float, up: float, wide: float, high: float) -> list[tuple[float, float]]:
    return [(right + wide * np.cos(turn), up + high * np.sin(turn)) for turn in np.linspace(0, 2 * np.pi, 9)]


def mirrored(strokes: tuple) -> tuple:
    return tuple([(1 - right, up) for right, up in stroke] for stroke in strokes)


BRACE = [(0.9, 1), (0.5, 0.9), (0.5, 0.62), (0.1, 0.5)], [(0.1, 0.5), (0.5, 0.38), (0.5, 0.1), (0.9, 0)]
HASH = [(0.38, 1), (0.25, 0)], [(0.75, 1), (0.62, 0)], [(0, 0.68), (1, 0.68)], [(0, 0.32), (1, 0.32)]
AROUND = [
    (0.7, 0.7),
    (0.7, 0.32),
    (0.95, 0.35),
    (0.92, 0.82),
    (0.5, 1),
    (0.1, 0.8),
    (0.03, 0.35),
    (0.35, 0),
    (0.8, 0.03),
]
AMPERSAND = [
    (1, 0),
    (0.55, 0.35),
    (0.2, 0.8),
    (0.42, 1),
    (0.6, 0.78),
    (0.1, 0.35),
    (0.1, 0.07),
    (0.5, 0.03),
    (0.95, 0.45),
]
LIGATURE_A = (
    [(0.05, 0.85), (0.3, 1), (0.48, 0.7), (0.48, 0.1)],
    [(0.48, 0.55), (0.1, 0.45), (0.03, 0.12), (0.25, 0), (0.48, 0.2)],
)
LIGATURE_E = [(0.5, 0.5), (1, 0.55)], [(1, 0.55), (0.92, 0.9), (0.65, 0.95), (0.5, 0.5), (0.65, 0.05), (1, 0.12)]
CAPITAL_E = [(0.55, 0), (0.55, 1)], [(0.55, 1), (1, 1)], [(0.55, 0.5), (0.95, 0.5)], [(0.55, 0), (1, 0)]
ALONE = '"', ":"  # as words by themselves, these are learned from real ones
SKETCHES = {
    "%": Sketch("0", ([(0.88, 1), (0.12, 0)], ring(0.17, 0.8, 0.16, 0.17), ring(0.83, 0.2, 0.16, 0.17)), False, 1.4),
    "#": Sketch("0", HASH, False, 1.25),
    "@": Sketch("0", (ring(0.49, 0.5, 0.2, 0.21), AROUND), False, 1.5),
    "&": Sketch("0", (AMPERSAND,), False, 1.2),
    "{": Sketch("0", BRACE, False, 0.7),
    "}": Sketch("0", mirrored(BRACE), False, 0.7),
    "\\": Sketch("0", ([(0, 1), (1, 0)],), False, 0.9),
    "$": Sketch(
        "0",
        (
            [(0.92, 0.8), (0.45, 0.88), (0.08, 0.7), (0.5, 0.5), (0.92, 0.3), (0.55, 0.12), (0.05, 0.2)],
            [(0.5, 1.05), (0.5, -0.05)],
        ),
        False,
    ),
    ":": Sketch("o", ([(0.5, 0.9), (0.5, 0.75)], [(0.5, 0.17), (0.5, 0.02)]), False, 0.55),
    '"': Sketch("0", ([(0.2, 1), (0.2, 0.72)], [(0.8, 1), (0.8, 0.72)]), False, 0.65),
    "ø": Sketch("o", ([(1, 1.15), (0, -0.15)],), widen=1.15),
    "Ø": Sketch("O", ([(1, 1.03), (0, -0.03)],)),
    "å": Sketch("a", (ring(0.5, 1.5, 0.22, 0.24),), room_for="É"),
    "š": Sketch("s", ([(0, 1.6), (0.5, 1.3)], [(0.5, 1.3), (1, 1.6)]), room_for="é"),
    "æ": Sketch("o", (*LIGATURE_A, *LIGATURE_E), False, 1.55),
    "œ": Sketch("o", (ring(0.25, 0.5, 0.25, 0.5), *LIGATURE_E), False, 1.55),
    "Æ": Sketch("0", ([(0, 0), (0.55, 1)], [(0.25, 0.45), (0.55, 0.45)], *CAPITAL_E), False, 1.5),
    "Œ": Sketch("0", ([(0.55, 1), (0.15, 0.88), (0, 0.5), (0.15, 0.12), (0.55, 0)], *CAPITAL_E), False, 1.5),
}
