"""An audit's two figures."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from scriptvit.metrics.intervals import Estimate
from ssaa.audit.faithfulness import FRACTIONS
from ssaa.drawing import Picture

COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#7a4a00"]  # after Okabe and Ito
DOTS = {
    "deletion": ("Deletion, times random ink (higher is better)", 1),
    "insertion": ("Insertion, times random ink (lower is better)", 1),
    "subsets": ("Predicts random removals (rank correlation)", 0),
    "planted": ("Finds the planted word (share of tries)", None),
}


def methods_figure(tests: dict[str, dict[str, Estimate]], curves: dict[str, dict[str, list[Estimate]]]) -> Figure:
    """The last two names in `tests` are the baselines."""
    figure, names = Picture((17, 8), 90, layout="constrained"), list(tests)
    looks: dict[str, dict] = {n: {"color": c, "marker": m} for n, c, m in zip(names, cycle(COLOURS), cycle("osD^vP*"))}
    looks |= {
        names[-2]: {"color": "black", "marker": "x", "ls": "--"},
        names[-1]: {"color": "grey", "marker": ".", "ls": ":"},
    }
    lines, dots = figure.subplots(2, 4)
    for axes, test, verb in zip(lines, ("deletion", "insertion"), ("deleted", "kept")):
        axes.set(
            title=test.capitalize(), xlabel=f"share of inked patches {verb}, top first", ylabel="change in the word"
        )
        for name in names:
            _line(axes, FRACTIONS, curves[name][test], looks[name])
    for axes, test, title in zip(
        lines[2:], ("randomised", "stability"), ("Weights shuffled, up to and with", "Stability")
    ):
        steps = [key for key in tests[names[0]] if key.startswith(test)]
        for name in names[:-2]:
            _line(axes, range(len(steps)), [tests[name][step] for step in steps], looks[name])
        labels = [".".join(step.partition(" ")[2].split(".")[-3:]) for step in steps]
        axes.set_xticks(range(len(steps)), labels, rotation=30, ha="right", parse_math=False)
        axes.set(title=title, ylabel="rank correlation with the first map")
    for axes, (test, (title, chance)) in zip(dots, DOTS.items()):
        present = [name for name in names if test in tests[name]]
        for row, name in enumerate(present):
            axes.plot([tests[name][test].low, tests[name][test].high], [row, row], color=looks[name]["color"])
            axes.plot(tests[name][test].value, row, **looks[name])
        axes.set_yticks(range(len(present)), present, parse_math=False)
        axes.set_title(title if present else "The planted word needs transcriptions", size=10)
        axes.invert_yaxis()
        if chance is not None:
            axes.axvline(chance, color="grey", ls=":")
    legend = figure.legend(
        lines[0].lines, names, loc="outside upper center", ncols=len(names), title="Bands and bars: 95% over writers"
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _line(axes: Axes, at: Sequence[float], values: Sequence[Estimate], look: dict) -> None:
    axes.plot(at, [value.value for value in values], **look)
    axes.fill_between(at, [v.low for v in values], [v.high for v in values], color=look["color"], alpha=0.12, lw=0)


def attention_figure(attention: dict[str, Any]) -> Figure:
    figure = Picture((15, 3.2), 90, layout="constrained")
    places = attention["places"]
    panels = {
        "Share of attention": ([layer.values() for layer in places], 1.0),
        "Entropy (1: every token alike)": (attention["entropy"], 1.0),
        "On the same symbol, times chance": (attention["same_symbol"], None),
    }
    for axes, (title, (table, top)) in zip(figure.subplots(1, 3, width_ratios=(1, 2, 2)), panels.items()):
        values = np.array([[cell.value for cell in row] for row in table])
        image = axes.imshow(values, cmap="cividis", vmin=0, vmax=top, aspect="auto")
        for (row, col), value in np.ndenumerate(values):
            light = np.isnan(value) or image.norm(value) > 0.55
            axes.text(
                col,
                row,
                "n/a" if np.isnan(value) else f"{value:.2f}",
                ha="center",
                va="center",
                color="k" if light else "w",
            )
        axes.set(title=title, ylabel="layer", xlabel="head", yticks=range(len(values)), xticks=range(values.shape[1]))
    figure.axes[0].set(xticklabels=list(places[0]), xlabel="")
    return figure
