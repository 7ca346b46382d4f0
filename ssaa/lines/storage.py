"""A line's explanation on disk. `docs/formats.md` describes the files."""

from dataclasses import asdict
from pathlib import Path

from scriptvit.htr.vote import Symbol
from scriptvit.storage.results import ResultFormat
from ssaa.drawing import as_png
from ssaa.lines.explanation import LineExplanation, SymbolExplanation
from ssaa.references import References
from ssaa.settings import Settings
from ssaa.storage import RECORD, as_npz, opened, pack_findings, pack_words, unpack_findings, unpack_words
from ssaa.tables import as_csv

FORMAT, FILES = ResultFormat("ssaa-line-explanation", 1), ["figure.png", "strokes.csv", "arrays.npz"]


def save(result: LineExplanation, folder: Path) -> Path:
    FORMAT.check_free(folder / RECORD, FILES)
    arrays, images = pack_words(result.references.words)
    for one in result.explained:
        arrays |= {f"scores_{one.position}": one.scores, f"labels_{one.position}": one.labels}
    explained = [
        {
            "position": one.position,
            "settings": asdict(one.settings),
            **pack_findings(one.evidence, one.verdict, one.strokes),
        }
        for one in result.explained
    ]
    record: dict = {"model": result.model, "text": result.text, "settings": asdict(result.settings), "images": images}
    record |= {"patch": result.references.patch, "grid": result.references.grid}
    record |= {"named_symbols": result.references.named_symbols, "symbols": [*map(asdict, result.symbols)]}
    contents = as_png(result.figure()), as_csv(result.strokes), as_npz(arrays)
    FORMAT.write(folder / RECORD, record | {"explanations": explained}, dict(zip(FILES, contents)))
    return folder


def load(folder: Path) -> LineExplanation:
    with opened(folder, FORMAT) as (stored, arrays):
        words = unpack_words(arrays, stored["images"])
        references = References(words, tuple(stored["patch"]), tuple(stored["grid"]), stored["named_symbols"])
        symbols = tuple(
            Symbol(s["name"], s["confidence"], tuple(s["box"]), tuple(map(tuple, s["runners_up"])))
            for s in stored["symbols"]
        )
        result = LineExplanation(symbols, Settings(**stored["settings"]), stored["model"], references)
        for record in stored["explanations"]:
            n = record["position"]
            result.known[n] = SymbolExplanation(
                n, symbols[n], Settings(**record["settings"]), references, arrays[f"scores_{n}"]
            )
            vars(result.known[n]).update(unpack_findings(record), labels=arrays[f"labels_{n}"])
        return result
