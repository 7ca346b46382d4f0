"""`report.html`: one file that needs nothing else."""

import base64
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from ssaa.evidence import CLEAR_RATIO, DRAWS
from ssaa.report.part import Part
from ssaa.whereabouts import PLACES, ZONES

GALLERY_BYTES, EXTREMES, LISTED = 15_000_000, 5, 1000
BINS = (0, 0.6, 0.8, 1, 1.2, 1.5, 2, 2.5, 3, np.inf)


def page(record: dict[str, Any], table: pd.DataFrame, sums: list[dict], parts: list[Part]) -> bytes:
    tested = table[table.supported.notna()]
    ranked = tested[tested.evidence.notna()].sort_values(["supported", "evidence"], ascending=False, kind="stable")
    each = min(EXTREMES, len(ranked) // 2)

    def case(row: dict) -> dict:
        return (
            row
            | {"tested": pd.notna(row["supported"])}
            | {"picture": base64.b64encode(parts[row["part"]].read(f"{row['id']}.webp")).decode()}
        )

    gallery, room = [], GALLERY_BYTES
    pictured = table[table.id.isin([number for own in sums for number in own["pictured"]])]
    for row in pictured.sample(frac=1, random_state=0).to_dict("records"):
        shown = case(row)
        if (room := room - len(shown["picture"]) - 6 * len(row["writer"] + row["text"]) - 400) < 0:
            break
        gallery.append(shown)
    counts, _ = np.histogram(ranked.evidence.to_numpy(float), BINS)
    template = files(__package__).joinpath("report.html").read_text("utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"number": _formatted("{:.2f}"), "percent": _formatted("{:.0%}"), "commas": "{:,}".format}
    html = environment.from_string(template).render(
        record,
        **_summary(table, sums),
        tested=len(tested),
        supported=tested.supported.mean(),
        median=ranked.evidence.median(),
        bins=list(zip(BINS, BINS[1:], counts, counts / max(1, int(counts.max())))),
        best=[case(row) for row in ranked.head(each).to_dict("records")],
        worst=[case(row) for row in ranked.iloc[::-1].head(each).to_dict("records")],
        gallery=sorted(gallery, key=lambda shown: shown["id"]),
        rule={"ratio": CLEAR_RATIO, "draws": DRAWS},
        listed=LISTED,
    )
    return html.encode(errors="replace")


def _formatted(pattern: str) -> Any:
    return lambda value: "n/a" if pd.isna(value) else pattern.format(value)


def _ratio(above: float, below: float) -> float:
    return above / below if below else np.nan


def _summary(table: pd.DataFrame, sums: list[dict]) -> dict[str, Any]:
    letters: dict[str, np.ndarray] = {}  # count, attention on the same symbol, its chance, and on each zone
    for own in sums:
        for symbol, values in own["letters"].items():
            letters[symbol] = letters.get(symbol, 0) + np.array(values)
    totals = np.sum(list(letters.values()), 0)
    zones_by_chance = np.average([own["zones_by_chance"] for own in sums], 0, np.bincount(table.part))
    same, entropy = (np.sum([own[name] for own in sums], 0) for name in ("same", "entropy"))
    writers = [
        {
            "name": name,
            "count": len(own),
            "zones": [own[f"on_{zone}"].mean() for zone in ZONES],
            "same": _ratio(own.on_same_symbol.sum(), own.same_symbol_by_chance.sum()),
            "tested": own.supported.count(),
            "evidence": own.evidence.dropna().median(),
        }
        for name, own in table.groupby("writer")
    ]
    return {
        "places": {place: table[f"on_{place}"].mean() for place in PLACES},
        "zones": list(zip(ZONES, (table[f"on_{zone}"].mean() for zone in ZONES), zones_by_chance)),
        "same": _ratio(totals[1], totals[2]),
        "letters": [(s, int(v[0]), _ratio(v[1], v[2]), v[3:] / v[0]) for s, v in sorted(letters.items())],
        "heads": [[(_ratio(a, totals[2]), b / len(table)) for a, b in zip(*layer)] for layer in zip(same, entropy)],
        "writers": writers,
    }
