"""Explanations on disk. `docs/formats.md` describes the files."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from scriptvit.errors import InputError
from scriptvit.intake import Word
from scriptvit.intake.level import Pose
from scriptvit.intake.word import Levelled
from scriptvit.layout.line import side_by_side
from scriptvit.storage.files import PathLike, generated_png, user_path
from scriptvit.storage.results import ResultFormat, digest
from ssaa.drawing import as_png, render
from ssaa.evidence import Evidence
from ssaa.explanation import Explanation
from ssaa.figures import figure
from ssaa.overlay import on_photos
from ssaa.references import COLUMNS, References, stroke_table
from ssaa.settings import Settings
from ssaa.tables import as_csv

FORMAT, RECORD = ResultFormat("ssaa-explanation", 2), "explanation.json"
FILES = ["figure.png", "generated.png", "strokes.csv", "arrays.npz"]
ARRAYS = ("generated", "edges", "attention", "scores")


def export(explanations: Sequence[Explanation], name: str) -> bytes:
    if name == "strokes.csv":
        rows = enumerate(explanations)
        return as_csv(pd.concat([r.strokes.assign(word=n, text=r.text, method=r.settings.method) for n, r in rows]))
    if name == "generated.png":
        line = [r.generated for r in explanations if r.settings.method == explanations[0].settings.method]
        return generated_png(Image.fromarray(side_by_side(line)))
    if name == "photo.png":
        return generated_png(on_photos(explanations), {"Software": "ssaa"}, 1)
    if name not in ("figure.png", "figure.svg", "figure.pdf"):
        raise InputError(
            f"There is no export {name!r}: give figure.png, .svg or .pdf, strokes.csv, generated.png or photo.png."
        )
    return render(figure(explanations), name[-3:])


def save_all(
    explanations: Sequence[Explanation], folder: PathLike, by_symbol: bool = False, photo: bool = False
) -> Path:
    """Save explanations that share a style and a model, one row of the figure each. -> the folder.

    `photo` adds photo.png, which shows the whole of each page that a reference was cut from.
    """
    folder, first = user_path(folder), explanations[0]
    words = first.references.words
    for other in explanations:
        same = len(other.words) == len(words) and all(map(np.array_equal, other.words, first.words))
        if not same or other.model != first.model:
            raise InputError("These explanations differ in style or model: save each to a folder of its own.")
    FORMAT.check_free(folder / RECORD, FILES)
    arrays, images = pack_words(words)
    for number, result in enumerate(explanations):
        own = {name: getattr(result, name) for name in ARRAYS}
        own |= {f"labels_{n}": labels for n, labels in enumerate(result.labels)}
        arrays |= {_prefix(number) + name: array for name, array in own.items()}
    files = {name: export(explanations, name) for name in FILES[:-1]} | {FILES[-1]: as_npz(arrays)}
    if photo:
        files["photo.png"] = export(explanations, "photo.png")
    if by_symbol:
        files["symbols.png"] = as_png(figure([row for r in explanations for row in r.by_symbol()], evidence=False))
    record = {
        "model": first.model,
        "patch": first.references.patch,
        "named_symbols": first.references.named_symbols,
        "images": images,
        "explanations": [_record(result) for result in explanations],
    }
    FORMAT.write(folder / RECORD, record, files)
    return folder


def pack_words(words: Sequence[Word]) -> tuple[dict[str, np.ndarray], list[dict[str, Any]]]:
    """-> the references' arrays by name, and the rest of them as plain values."""
    arrays = {f"word_{n}": word.pixels for n, word in enumerate(words)}
    arrays |= {f"source_{n}": word.source for n, word in enumerate(words)}
    return arrays, [_describe(word) for word in words]


def _describe(word: Word) -> dict[str, Any]:
    image = {key: getattr(word, key) for key in ("name", "top", "left", "text", "span")}
    if word.warp is not None:
        image["warp"] = word.warp.tolist()
    if word.levelled:
        image["levelled"] = {"pose": asdict(word.levelled.pose), "forward": word.forward.tolist()}
    return image


def unpack_words(arrays: Any, images: list[dict[str, Any]]) -> tuple[Word, ...]:
    return tuple(
        Word(
            image["name"],
            arrays[f"word_{n}"],
            arrays[f"source_{n}"],
            image["top"],
            image["left"],
            image["text"],
            tuple(image["span"]),
            np.array(image["warp"]) if "warp" in image else None,
            levelled=(own := image.get("levelled")) and Levelled(Pose(**own["pose"]), np.array(own["forward"])),
        )
        for n, image in enumerate(images)
    )


def as_npz(arrays: dict[str, np.ndarray]) -> bytes:
    np.savez_compressed(packed := io.BytesIO(), allow_pickle=False, **arrays)
    return packed.getvalue()


def _prefix(number: int) -> str:
    return f"{number}/" if number else ""


def _record(result: Explanation) -> dict[str, Any]:
    about = {"text": result.text, "symbols": result.symbols, "settings": asdict(result.settings)}
    about |= {"target": result.target, "shares": result.shares}  # type: ignore[dict-item]
    return about | pack_findings(result.evidence, str(result.evidence), result.strokes)


def pack_findings(evidence: Evidence | None, line: str, strokes: pd.DataFrame) -> dict[str, Any]:
    return {
        "evidence": evidence and asdict(evidence) | {"supported": evidence.supported, "line": line},
        "strokes": strokes.to_dict("records"),
    }


def unpack_findings(record: dict[str, Any]) -> dict[str, Any]:
    if evidence := record["evidence"]:
        ratio, *rest = (evidence[field.name] for field in fields(Evidence))
        evidence = Evidence(np.nan if ratio is None else ratio, *rest)
    strokes = stroke_table({name: [row[name] for row in record["strokes"]] for name in COLUMNS})
    return {"evidence": evidence, "strokes": strokes}


@contextmanager
def opened(folder: Path, format: ResultFormat) -> Iterator[tuple[dict[str, Any], Any]]:
    """-> a saved record and its arrays."""
    folder = folder.parent if folder.name == RECORD else folder
    stored, packed = format.read(folder / RECORD), folder / "arrays.npz"
    if not packed.is_file() or digest(packed) != stored["files"].get(packed.name):
        raise InputError(f"{packed} is missing or is not the one saved with {RECORD}: copy the two together.")
    try:
        with np.load(packed, allow_pickle=False) as arrays:
            yield stored, arrays
    except (KeyError, IndexError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{folder / RECORD} has been changed and no longer fits its arrays: get a fresh copy."
        ) from error


def load_all(folder: PathLike) -> list[Explanation]:
    """Every explanation in a folder, with the strokes and the evidence that were saved. It needs no model."""
    with opened(user_path(folder), FORMAT) as (stored, arrays):
        words = unpack_words(arrays, stored["images"])
        references = References(words, tuple(stored["patch"]), arrays["scores"].shape[1:], stored["named_symbols"])
        records = enumerate(stored["explanations"])
        return [_restore(record, stored["model"], references, arrays, _prefix(n)) for n, record in records]


def _restore(record: dict, model: dict, references: References, arrays: Any, prefix: str) -> Explanation:
    own = (arrays[prefix + name] for name in ARRAYS)
    result = Explanation(tuple(record["symbols"]), Settings(**record["settings"]), model, references, *own)
    labels = [arrays[f"{prefix}labels_{n}"] for n in range(len(references.words))]
    vars(result).update(unpack_findings(record), labels=labels)
    return result


def load_one(folder: PathLike, word: int | str | None) -> Explanation:
    saved = load_all(folder)
    matching = [result for number, result in enumerate(saved) if word in (None, number, result.text)]
    if not matching or (word is None and len(saved) > 1):
        texts = ", ".join(repr(result.text) for result in saved)
        raise InputError(f"{folder} explains {texts}: pick one with word=, or use ssaa.load_all.")
    return matching[0]
