"""An audit's result: each measure with its interval over writers, and a verdict for each method."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from scriptvit.metrics.intervals import Estimate, bootstrap, ratio_of_sums
from scriptvit.storage.files import PathLike, user_path
from scriptvit.storage.results import ResultFormat
from ssaa.audit import plots
from ssaa.audit.faithfulness import FRACTIONS
from ssaa.drawing import as_png
from ssaa.tables import as_csv
from ssaa.whereabouts import PLACES

FORMAT, RECORD, FILES = ResultFormat("ssaa-audit", 1), "audit.json", ["audit.csv", "methods.png", "attention.png"]
BASELINE, SURVIVES = "darkest ink first", 0.7
Measures = dict[tuple[str, ...], list]  # one writer's: by (method, test, ...), a value for each case
HEADINGS = {
    "deletion": "deletion",
    "deletion of 20%": "at 20%",
    "insertion": "insertion",
    "subsets": "subsets",
    "randomised everything": "randomised",
    "stability shift": "shift",
    "stability noise": "noise",
    "stability order": "order",
    "planted": "planted",
}


@dataclass(frozen=True, repr=False)
class Audit:
    about: dict[str, Any]
    tests: dict[str, dict[str, Estimate]]  # by method, then by test
    curves: dict[str, dict[str, list[Estimate]]]  # by method, then deletion or insertion, at each of `FRACTIONS`
    attention: dict[str, Any]
    skipped: list[str]

    @classmethod
    def of(
        cls, measures: dict[str, Measures], methods: list[str], about: dict[str, Any], skipped: list[str]
    ) -> "Audit":
        keys = dict.fromkeys(key for own in measures.values() for key in own)
        means = {key: np.array([np.mean(own[key], 0) for own in measures.values() if key in own]) for key in keys}
        tests: dict[str, dict[str, Estimate]] = {name: {} for name in (*methods, BASELINE, "random")}
        curves, usual, fifth = {}, means["random", "curves"], FRACTIONS.index(0.2)
        for name, own in tests.items():
            both = means[name, "curves"]
            curves[name] = {test: _each(both[:, n]) for n, test in enumerate(("deletion", "insertion"))}
            if name != "random":
                own["deletion"] = bootstrap(ratio_of_sums, both[:, 0], usual[:, 0])
                own["deletion of 20%"] = bootstrap(ratio_of_sums, both[:, 0, fifth], usual[:, 0, fifth])
                own["insertion"] = bootstrap(ratio_of_sums, both[:, 1], usual[:, 1])
        for (name, *test), values in means.items():
            if name and test != ["curves"]:
                tests[name][" ".join(test)] = bootstrap(np.mean, values)
        hits, chance = means["", "same"], means["", "same by chance"]
        attention = {
            "places": [dict(zip(PLACES, _each(layer))) for layer in means["", "places"].swapaxes(0, 1)],
            "entropy": [_each(layer) for layer in means["", "entropy"].swapaxes(0, 1)],
            "same_symbol": [
                [bootstrap(ratio_of_sums, head, chance) for head in layer.T] for layer in hits.swapaxes(0, 1)
            ],
            "same_symbol_last_layer": bootstrap(ratio_of_sums, hits[:, -1].mean(1), chance),
        }
        return cls(about | {"methods": methods, "writers": list(measures)}, tests, curves, attention, skipped)

    @classmethod
    def load(cls, folder: PathLike) -> "Audit":
        def revived(value: Any) -> Any:
            if isinstance(value, dict) and value.keys() == {"value", "low", "high"}:
                return Estimate(**{key: np.nan if number is None else number for key, number in value.items()})
            if isinstance(value, dict):
                return {key: revived(item) for key, item in value.items()}
            return [revived(item) for item in value] if isinstance(value, list) else value

        stored = FORMAT.read(user_path(folder) / RECORD)
        return cls(*(revived(stored[field.name]) for field in fields(cls)))

    def failures(self, method: str) -> list[str]:
        """The tests in which a method is not clearly better than chance, or survives random weights."""
        tests = self.tests[method]
        passes = {
            "deletion": tests["deletion"].low > 1,
            "insertion": tests["insertion"].high < 1,
            "subsets": tests["subsets"].low > 0,
            "randomisation": tests["randomised everything"].high < SURVIVES,
        }
        return [test for test, passed in passes.items() if not passed]

    def verdict(self, method: str) -> str:
        if len(self.about["writers"]) < 2:
            return "needs 2 writers"
        return f"fails {', '.join(failed)}" if (failed := self.failures(method)) else "passes"

    @property
    def table(self) -> pd.DataFrame:
        """One row for each method and test, with the value and its 95% interval."""
        rows = ((name, test, value) for name, own in self.tests.items() for test, value in own.items())
        return pd.DataFrame({"method": name, "test": test, **asdict(value)} for name, test, value in rows)

    def rows(self) -> list[list[str]]:
        def cell(name: str, test: str) -> str:
            return f"{self.tests[name][test].value:.2f}" if test in self.tests[name] else "-"

        verdicts = {name: self.verdict(name) for name in self.about["methods"]} | {BASELINE: "(a baseline)"}
        rows = [[name, *(cell(name, test) for test in HEADINGS), verdict] for name, verdict in verdicts.items()]
        return [["method", *HEADINGS.values(), "verdict"], *rows]

    def notes(self) -> list[str]:
        chance, places = self.tests["random"].get("planted"), self.attention["places"][-1]
        return [
            f"{len(self.about['writers'])} writers by {len(self.about['texts'])} words. Intervals are in the files.",
            "Deletion (higher is better) and insertion (lower is better) are multiples of random ink's change.",
            "The next five are rank correlations; only randomised should be low.",
            f"Planted: chance is {chance.value:.2f}."
            if chance
            else "Planted needs transcriptions, and there are none.",
            f"The last layer's attention: {', '.join(f'{s.value:.0%} on {place}' for place, s in places.items())};"
            f" on the same symbol, {self.attention['same_symbol_last_layer']:.2f} times chance.",
            *(f"Skipped: {reason}" for reason in self.skipped),
        ]

    def figure(self) -> Figure:
        return plots.methods_figure(self.tests, self.curves)

    def save(self, folder: PathLike) -> Path:
        record = asdict(self) | {
            "fractions": FRACTIONS,
            "verdicts": {m: self.verdict(m) for m in self.about["methods"]},
        }
        files = as_csv(self.table), as_png(self.figure()), as_png(plots.attention_figure(self.attention))
        FORMAT.write(Path(folder) / RECORD, record, dict(zip(FILES, files)))
        return Path(folder)

    def _repr_png_(self) -> bytes:
        return as_png(self.figure())


def _each(values: np.ndarray) -> list[Estimate]:
    """(writer, column) -> each column's mean."""
    return [bootstrap(np.mean, column) for column in values.T]
