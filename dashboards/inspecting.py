"""The Inspect view."""

import html
import shlex
import time
from functools import partial

import streamlit as st

import ssaa

from . import chart
from .board import Board
from .server import Start
from .session import Style, evidence_line

WIDTH, SETTLE_SECONDS = 900, 0.3
STAGES = {1: "1 Patch scores", 2: "2 On the pixels", 3: "3 Masked to ink", 4: "4 Strokes", 5: "5 Figure"}
DOWNLOADS = {
    "PNG": "figure.png",
    "SVG": "figure.svg",
    "PDF": "figure.pdf",
    "Table": "strokes.csv",
    "Word": "generated.png",
}
HINT = "Click a generated letter to see its strokes, or a yellow stroke to see its traits. Darker ink scored higher."
TRAITS = (
    "Stroke {rank} of {name}{lies}: {share:.1%} of the score, drawn on by {symbols}. Zone: {zone}; slant {slant:.0f}°,"
    " {thickness:.1f} px thick, curvature {curvature:.3f}, darkness {darkness:.2f}, {closes}."
)
state = st.session_state


def draw(start: Start, result: ssaa.Explanation) -> None:
    # The old line goes before the new strokes come, so that it is never seen beside them.
    line = st.html(evidence_line(result.evidence if state.get("tested") is result else None))
    stage = st.segmented_control(
        "Stage", STAGES, default=5, required=True, format_func=STAGES.__getitem__, label_visibility="collapsed"
    )
    board = Board.of(result.images, WIDTH)
    chart.show(board, board.picture(result, stage or 5, state.marked), "board", partial(_clicked, board, result))
    st.html(_selection(result))
    with st.container(horizontal=True, vertical_alignment="center"):
        chosen = state.marked or state.symbols
        st.button("Clear selection", on_click=lambda: state.update(marked=[], symbols=None), disabled=not chosen)
        for label, name in DOWNLOADS.items():
            st.download_button(label, partial(result.export, name), name, on_click="ignore", icon=":material/download:")
    if any(word.photo for word in result.images) and st.toggle("On your photo"):
        st.image(result.photo(), output_format="JPEG")
    if st.toggle("All strokes, and the code for this view"):
        st.dataframe(result.strokes, hide_index=True)
        for language, code in reproduce(start, state.style, result).items():
            st.code(code, language, wrap_lines=True)
    if state.get("tested") is not result:
        time.sleep(SETTLE_SECONDS)  # the browser draws first; a further change ends this run at the next line
        line.html(evidence_line(None))
        line.html(evidence_line(result.evidence))
        state.tested = result


def _clicked(board: Board, result: ssaa.Explanation) -> None:
    """A click chooses a letter or a stroke, and a second one lets it go."""
    points = state.board.selection.points
    if not (point := points[0] if points else state.get("last_click")):  # the same point again comes as no point
        return
    state.last_click = point
    if (symbol := board.symbol_at(result, point["y"], point["x"])) is not None:
        state.symbols = None if state.symbols == (symbol,) else (symbol,)
    elif rank := board.stroke_at(result, point["y"], point["x"]):
        state.marked = sorted({*state.marked} ^ {rank})


def _selection(result: ssaa.Explanation) -> str:
    chosen = " ".join(result.symbols[number] for number in result.settings.symbols or ())
    lines = [f"Showing the strokes of the letter {chosen}."] if chosen else []
    for stroke in result.strokes[result.strokes["rank"].isin(state.marked)].to_dict("records"):
        lies = f", in its {stroke['letter']}" if stroke["letter"] else ""
        lines.append(TRAITS.format(**stroke, lies=lies, closes="closes a loop" if stroke["loop"] else "no loop"))
    return f'<p class="selection">{"<br>".join(map(html.escape, lines or [HINT]))}</p>'


def reproduce(start: Start, style: Style, result: ssaa.Explanation) -> dict[str, str]:
    """The command and the Python for this view."""
    default = vars(ssaa.Settings()) | {"layer": len(result.attention) - 1}
    changed = {name: value for name, value in vars(result.settings).items() if value != default[name]}
    options = [
        *(("style", file) for file in style.files),
        *[("crops", style.crops)] * bool(style.crops),
        ("text", result.text),
        *start.model_options.items(),
        *changed.items(),
    ]

    def option(name: str, value: object) -> str:
        typed = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        return f"--{name.replace('_', '-')}" + ("" if value is True else f" {shlex.quote(typed)}")

    def keywords(values: dict) -> list[str]:
        return [f"{name}={value!r}" for name, value in values.items()]

    files = repr(list(style.files) or None)
    arguments = ", ".join(
        [
            f"explainer.read({files}, crops={list(style.crops)})" if style.crops else files,
            repr(result.text),
            *keywords(changed),
        ]
    )
    loading = ", ".join(keywords(start.model_options))
    return {
        "bash": " ".join(["ssaa explain", *(option(*pair) for pair in options)]),
        "python": f"import ssaa\n\nexplainer = ssaa.Explainer.load({loading})\nresult = explainer.explain({arguments})",
    }
