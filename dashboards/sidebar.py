"""The choices that all views share: the style, the text and the settings."""

from pathlib import Path
from typing import Any

import streamlit as st

import ssaa

from .server import Start
from .session import Style, messages, plain, remembered

EXAMPLE, UPLOAD, WRITER, OPENED = "Example", "Upload", "Writer", "From results"
ALL_HEADS, MOST_UPLOADS = "all", 200
state = st.session_state


def set_controls(settings: ssaa.Settings, explainer: ssaa.Explainer) -> None:
    layers = explainer.model.cross_attention
    state.method, state.layer = settings.method, settings.layer % len(layers)
    state.heads = [head % layers[0].num_heads for head in settings.heads or ()]
    state.percentile, state.min_area = min(99.0, float(settings.percentile)), min(100.0, float(settings.min_area))
    state.unshown = {name: getattr(settings, name) for name in ("target", "strokes_per_image", "scale_each_image")}


def open_in_inspect(style: Style, text: str, settings: ssaa.Settings, explainer: ssaa.Explainer) -> None:
    state.opened, state.source, state.text, state.view = style, OPENED, text, "Inspect"
    state.wanted_symbols = settings.symbols
    set_controls(settings, explainer)


def writers_in(root: str) -> ssaa.Writers:
    return remembered("writers", root, lambda: ssaa.Writers(root))


def writer_style(root: str, name: str, explainer: ssaa.Explainer) -> Style:
    choice, problems = writers_in(root).style(name, explainer)
    if choice is None:
        raise ssaa.InputError(problems[0])
    if any(word.photo for word in choice.words):
        return Style(choice.words, name, (str(Path(root, name)),), choice, choice.numbers)
    return Style(choice.words, name, tuple(str(Path(root, name, file)) for file in choice.chosen), choice)


def uploaded_style(files: list[Any], explainer: ssaa.Explainer) -> Style:
    if len(files) > MOST_UPLOADS:
        raise ssaa.InputError(f"That is {len(files)} images and the limit is {MOST_UPLOADS}: upload fewer.")
    key, height = tuple(file.file_id for file in files), explainer.model.height

    def read() -> tuple[list, ssaa.Notes]:
        notes = ssaa.Notes()
        return [w for f in files for w in ssaa.find_words(f.getvalue(), f.name, height, notes=notes)], notes

    words, notes = remembered("crops", key, read)
    for line in (*notes.doubts, *notes.skipped):
        st.warning(plain(line))
    crops = usual = remembered("usual", key, lambda: explainer.read(words, 5).numbers)
    if len(words) > len(usual):
        crops = (
            tuple(st.multiselect("Crops (Write shows them)", range(1, len(words) + 1), usual, key=f"crops-{key}"))
            or usual
        )

    def chosen() -> Style:
        choice = explainer.read(words, crops=crops)
        if any(word.photo for word in words):
            return Style(choice.words, "your upload", tuple(file.name for file in files), choice, crops)
        return Style(choice.words, "your upload", choice.chosen, choice)

    return remembered("upload", (key, crops), chosen)


def example_style(explainer: ssaa.Explainer) -> Style:
    return remembered("example", None, lambda: Style(explainer.read(None).words, "the bundled example"))


def _choose_style(start: Start) -> None:
    source = st.radio(
        "Style", [EXAMPLE, UPLOAD, WRITER, *[OPENED] * ("opened" in state)], key="source", horizontal=True
    )
    if source == UPLOAD:
        if files := st.file_uploader("Photos, scans or word images", accept_multiple_files=True):
            state.style = uploaded_style(files, start.explainer)
    elif source == WRITER:
        state.styles = st.text_input("Folder of writers", state.styles, placeholder="/path/to/writers").strip()
        if root := state.styles:
            name = st.selectbox("Writer", writers_in(root).names)
            state.style = remembered("writer", (root, name), lambda: writer_style(root, name, start.explainer))
    else:
        state.style = state.opened if source == OPENED else example_style(start.explainer)


def draw(start: Start) -> ssaa.Explanation:
    """-> the explanation to show. After a mistake, it is of the last style and word that worked."""
    explainer = start.explainer
    layers, alphabet = explainer.model.cross_attention, explainer.model.alphabet
    if "style" not in state:
        state.text = "scholar" if set("scholar") <= set(alphabet.symbols) else alphabet.join(alphabet.symbols[-5:])
        state.style, state.styles, state.word = example_style(explainer), start.styles, state.text
        set_controls(ssaa.Settings(), explainer)
    with messages():
        _choose_style(start)
    st.caption(plain(f"Showing {state.style.label}."))
    text = st.text_input("Text", key="text", max_chars=400)
    with messages():
        words = explainer.split(text)
        state.word = words[0] if len(words) == 1 else st.selectbox("Word", words)
    st.selectbox("Method", ssaa.METHODS, key="method")
    left, right = st.columns([2, 3])
    left.selectbox("Layer", range(len(layers)), key="layer")
    right.multiselect("Heads", range(layers[0].num_heads), key="heads", placeholder=ALL_HEADS)
    st.slider("Percentile", 0.0, 99.0, step=1.0, format="%d", key="percentile")
    st.slider("Minimum area", 0.0, 100.0, step=1.0, format="%d", key="min_area")

    subject = state.style, state.word
    if state.get("subject") != subject or "wanted_symbols" in state:
        state.subject, state.symbols = subject, state.pop("wanted_symbols", None)
    written = remembered("written", subject, lambda: explainer.explain(state.style.words, state.word))
    scoring = {
        "method": state.method,
        "layer": state.layer,
        "heads": tuple(state.heads) or None,
        "symbols": state.symbols,
    }
    scoring["target"] = state.unshown["target"]
    scored = written
    with messages():
        scored = remembered("scored", (written, *scoring.values()), lambda: written.with_settings(**scoring))
    drawing = state.unshown | {
        "percentile": state.percentile,
        "min_area": state.min_area,
        "target": scored.settings.target,
    }
    result = remembered("result", (scored, *drawing.values()), lambda: scored.with_settings(**drawing))
    if state.get("shown") is not result:
        state.shown, state.marked = result, []
    return result
