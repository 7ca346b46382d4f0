"""How far a transcription is from the truth."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from scriptvit.alphabet import Symbols
from scriptvit.errors import InputError
from scriptvit.htr.lines import read_lines
from scriptvit.metrics.intervals import Estimate, bootstrap, ratio_of_sums
from scriptvit.storage.files import PathLike

Texts = PathLike | Mapping[str, Symbols]
SHOWN, NOTHING = 10, "(nothing)"


@dataclass(frozen=True)
class Score:
    cer: Estimate  # total edits over total symbols, with a 95% interval from resampling lines
    substitutions: int
    insertions: int
    deletions: int
    lines: dict[str, tuple[int, int]]  # each true line's edits and symbols
    confusions: Counter[tuple[str, str]]  # (true, read); an empty string is no symbol
    missing: list[str]  # true lines with no guess, which count as all deleted
    extra: list[str]  # guesses with no true line, which do not count

    def summary(self) -> list[str]:
        said = [
            f"CER {self.cer:.2%} on {sum(n for _, n in self.lines.values()):,} symbols in {len(self.lines):,} lines",
            f"{self.substitutions:,} substitutions, {self.insertions:,} insertions, {self.deletions:,} deletions",
        ]
        others = {"have no guess, and count as deleted": self.missing, "have no truth, and do not count": self.extra}
        return said + [f"{len(ids):,} lines {what}: {', '.join(ids[:SHOWN])}" for what, ids in others.items() if ids]

    def tables(self) -> list[list[list]]:
        worst = sorted(((name, *own) for name, own in self.lines.items() if own[0]), key=lambda r: -r[1] / max(1, r[2]))
        common = [[true or NOTHING, read or NOTHING, n] for (true, read), n in self.confusions.most_common(SHOWN)]
        tables: list = [
            [["worst lines", "edits", "symbols"], *map(list, worst[:SHOWN])],
            [["true", "read as", "times"], *common],
        ]
        return tables if common else []


def _texts(source: Texts, named: bool, one_page: bool) -> Mapping[str, Symbols]:
    """Two files of `one_page` call its lines by their IDs alone, whatever the files are called."""
    if isinstance(source, Mapping):
        return source
    lines, prefix = list(read_lines(source, named)), f"{Path(source).stem}_" * one_page
    if broken := next((line.unreadable for line in lines if line.unreadable), None):
        raise InputError(broken)
    return {line.id.removeprefix(prefix): line.symbols for line in lines if line.symbols is not None}


def score(truth: Texts, guess: Texts, named_symbols: bool = False) -> Score:
    """Each is a file or folder of transcriptions, or symbols by line.

    >>> score({"a": tuple("kitten"), "b": tuple("ab")}, {"a": tuple("sitting")}).cer.value
    0.625
    """
    one_page = all(not isinstance(side, Mapping) and Path(side).suffix.lower() == ".xml" for side in (truth, guess))
    true, read = (_texts(side, named_symbols, one_page) for side in (truth, guess))
    if not any(true.values()):
        raise InputError("The truth holds no symbols: give the transcriptions first, and the guess second.")
    if read and true.keys().isdisjoint(read):
        raise InputError(f"No line is in both: the truth has {next(iter(true))!r}, and the guess {next(iter(read))!r}.")
    lines, confusions = {}, Counter[tuple[str, str]]()
    for name, symbols in true.items():
        edits = Levenshtein.editops(symbols, other := read.get(name, ()))
        lines[name] = len(edits), len(symbols)
        confusions.update(
            ("" if e.tag == "insert" else symbols[e.src_pos], "" if e.tag == "delete" else other[e.dest_pos])
            for e in edits
        )
    inserted, deleted = (sum(n for pair, n in confusions.items() if not pair[side]) for side in (0, 1))
    cer = bootstrap(ratio_of_sums, *np.array(list(lines.values())).T)
    missing, extra = [name for name in true if name not in read], [name for name in read if name not in true]
    return Score(cer, confusions.total() - inserted - deleted, inserted, deleted, lines, confusions, missing, extra)
