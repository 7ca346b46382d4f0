"""Pictures to judge the generator by, and whether it keeps to one pen.

Usage: python -m analyses.specimens OUT_FOLDER STYLE [STYLE ...] [--checkpoint FILE]

`lines.png` has a line of each style's real words above a written line. `alphabet.png` has every symbol in the first
three hands. For each style it prints how much the pen's width varies between words, on the real page and a written one.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import scriptvit
from scriptvit.command import print_table
from scriptvit.intake import Choice
from scriptvit.intake.level import measure, poses
from scriptvit.intake.word import rescale
from scriptvit.layout.line import side_by_side
from scriptvit.storage.files import save_generated

LINE = "The quick scholar jumped over five lazy foxes, Příliš žluťoučký 1984."
PAGE = "It was a bright cold morning when the letter came, and nobody in the village could say who had written it. " * 3
WIDTH = 1900


def stacked(pictures: list[Image.Image]) -> Image.Image:
    sheet, top = Image.new("RGB", (WIDTH, sum(picture.height for picture in pictures)), "white"), 0
    for picture in pictures:
        sheet.paste(picture, (0, top))
        top += picture.height
    return sheet


def real_line(style: Choice) -> Image.Image:
    words = style.words[len(style.words) // 4 :][:14]
    sized = zip(words, poses([word.measures for word in words], [word.photo for word in words]))
    scaled = [
        rescale(w.source, *(max(1, round(2 * pose.scale * side)) for side in w.source.shape)) for w, pose in sized
    ]
    return Image.fromarray(side_by_side(scaled))


def pen_variation(words: list[np.ndarray]) -> float:
    """The standard deviation of the pen's width between words of some length, over its mean."""
    widths = [measure(word).thickness for word in words if word.shape[1] > len(word)]
    return float(np.std(widths) / np.mean(widths))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("out", type=Path)
    parser.add_argument("styles", type=Path, nargs="+")
    parser.add_argument("--checkpoint", type=Path)
    given = parser.parse_args()
    scribe = scriptvit.load(given.checkpoint)
    styles, lines, rows = {path.name: scribe.read(path) for path in given.styles}, [], []
    for name, style in styles.items():
        lines += [
            real_line(style),
            scribe.write(style, LINE, scale=1.5, size="900x60", margin=1).crop((0, 0, WIDTH, 135)),
        ]
        (page,) = scribe.pages(style, PAGE, scale=1.5, line_spacing=2, ink="black")
        grey = np.asarray(page.image.convert("L"))
        written = [grey[box["top"] : box["bottom"], box["left"] : box["right"]] for box in page.boxes]
        real = [word.source for word in style.words]
        rows.append([name, len(real), f"{pen_variation(real):.3f}", f"{pen_variation(written):.3f}"])
    print_table([["style", "words", "real pen's variation", "written"], *rows])
    save_generated(stacked(lines), given.out / "lines.png")
    symbols = " ".join(sorted(set(scribe.generator.alphabet.symbols) - {" "}))
    sheets = [
        scribe.write(style, symbols, scale=1.75, word_spacing=0.3, line_spacing=0.85)
        for style in list(styles.values())[:3]
    ]
    save_generated(stacked(sheets), given.out / "alphabet.png")


if __name__ == "__main__":
    main()
