"""The Compare view."""

import numpy as np
import streamlit as st

import ssaa

from . import sidebar
from .board import Board, data_url
from .inspecting import WIDTH
from .server import Start, other_explainer
from .session import Style, evidence_line, plain, remembered

state = st.session_state


def draw(start: Start, result: ssaa.Explanation) -> None:
    kinds = {"Methods": _method, "Writers": _writer, "Checkpoints": _checkpoint}
    kind = st.segmented_control(
        "Compare", [*kinds, "Heads"], default="Methods", required=True, label_visibility="collapsed"
    )
    if kind not in kinds:
        _heads(result)
        return
    if not (found := kinds[kind](start, result)):
        return
    columns, lines = st.columns(2), []
    for column, (title, shown) in zip(columns, found):
        column.markdown(f"**{plain(title)}**")
        lines.append(column.html(evidence_line(None)))
        picture = data_url(Board.of(shown.images, WIDTH // 2, 56).picture(shown))
        column.html(f'<img alt="The word and its references" class="board" src="{picture}">')
    for line, (_, shown) in zip(lines, found):
        line.html(evidence_line(shown.evidence))


Pair = list[tuple[str, ssaa.Explanation]]


def _method(_: Start, result: ssaa.Explanation) -> Pair:
    method = st.selectbox("The other method", ssaa.METHODS, len(ssaa.METHODS) - 1)
    other = remembered("other", (result, method), lambda: result.with_settings(method=method))
    return [(result.settings.method, result), (method, other)]


def _writer(start: Start, result: ssaa.Explanation) -> Pair:
    names = sidebar.writers_in(state.styles).names if state.styles else []
    kinds = [sidebar.EXAMPLE, sidebar.UPLOAD, *[sidebar.WRITER] * bool(names)]
    source = st.radio("The other style", kinds, len(kinds) - 1, horizontal=True)
    style: Style = sidebar.example_style(start.explainer)
    if source == sidebar.WRITER:
        name = st.selectbox("The other writer", names, len(names) - 1)
        style = remembered(
            "other-style", (state.styles, name), lambda: sidebar.writer_style(state.styles, name, start.explainer)
        )
    elif source == sidebar.UPLOAD:
        if not (files := st.file_uploader("The other writer's words", accept_multiple_files=True)):
            return []
        style = remembered(
            "other-style", tuple(f.file_id for f in files), lambda: sidebar.uploaded_style(files, start.explainer)
        )
    other = remembered(
        "other", (result, style), lambda: start.explainer.explain(style.words, result.text, **vars(result.settings))
    )
    return [(state.style.label, result), (style.label, other)]


def _checkpoint(start: Start, result: ssaa.Explanation) -> Pair:
    if not (path := st.text_input("The other checkpoint", placeholder="/path/to/model.pt").strip()):
        return []
    explainer = other_explainer(path)
    other = remembered(
        "other", (result, explainer), lambda: explainer.explain(result.images, result.text, **vars(result.settings))
    )
    return [(result.model["name"], result), (path, other)]


def _heads(result: ssaa.Explanation) -> None:
    st.caption(f"Attention in layer {state.layer}, one row for each head, each on its own colour scale.")
    for head in range(result.attention.shape[1]):
        label, row = st.columns([1, 12], vertical_alignment="center")
        label.text(f"head {head}")
        row.image(np.hstack(result.with_settings(method="attention", heads=head).pictures(48, 6)), output_format="PNG")
