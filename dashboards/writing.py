"""The Write view: a photo and a text in, a PDF out; and the crops, to be labelled."""

from functools import partial

import pandas as pd
import streamlit as st
from PIL import Image

import ssaa

from .board import data_url
from .server import Start
from .session import Style, kept, plain, remembered

SIZES, MOST_CHARACTERS, MOST_LABELLED = ("A4", "A5", "Letter"), 100_000, 500
state = st.session_state


def draw(start: Start, _: ssaa.Explanation) -> None:
    style: Style = state.style
    st.caption("Choose Upload on the left, and give a photo or scan of your writing.")
    text = kept(
        st.text_area, "Text to write", "Dear reader,\n\nthis is written in your hand.", max_chars=MOST_CHARACTERS
    )
    size, ink, scale = st.columns(3)
    settings: dict = {
        "size": size.selectbox("Page", SIZES),
        "ink": ink.color_picker("Ink", "#1a2b6c") if ink.toggle("Choose the ink") else None,
        "scale": scale.slider("Scale", 0.5, 3.0, 1.0, 0.1),
    }
    scribe = ssaa.Scribe(start.explainer.model)
    words = remembered("hand", style, lambda: _words(style, start.explainer, scribe))
    first = remembered("page", (style, text, *settings.values()), lambda: next(scribe.pages(words, text, **settings)))
    pdf = partial(scribe.pdf, words, text, **settings)
    st.download_button("Download the PDF", pdf, "handwriting.pdf", "application/pdf", on_click="ignore", type="primary")
    bottom = min(first.image.height, first.boxes[-1]["bottom"] + first.boxes[0]["top"])
    with st.container(border=True):
        st.image(first.image.crop((0, 0, first.image.width, bottom)), "The top of the first page", output_format="PNG")
    if style.choice and st.toggle("Show the crops, and label them for scriptvit adapt"):
        _label(style)


def _words(style: Style, explainer: ssaa.Explainer, scribe: ssaa.Scribe) -> tuple:
    """All the typical words, as the command takes them, unless the user has chosen crops."""
    if style.choice is None or style.choice.numbers != explainer.read(style.choice.crops, 5).numbers:
        return style.words
    return scribe.read(style.choice.crops).words


def _label(style: Style) -> None:
    crops = style.choice.crops[:MOST_LABELLED]
    st.image(remembered("sheet", style, lambda: ssaa.crop_sheet(style.choice)), output_format="PNG")
    key = f"labels-{state.source}-{hash(tuple(word.source.tobytes() for word in crops))}"
    if key not in state:  # the editor is new, or back from another view
        state.label_table = _table(crops, state.get(f"kept-{key}"))
    columns = {
        "crop": st.column_config.ImageColumn(width="medium"),
        "text": st.column_config.TextColumn(width="medium"),
    }
    edited = st.data_editor(
        state.label_table, column_config=columns, disabled=["number", "crop"], hide_index=True, key=key, row_height=48
    )
    state[f"kept-{key}"] = texts = edited.text.fillna("").tolist()
    folder = st.text_input("New folder for the labelled crops", "my_words").strip()
    if st.button("Save the labelled crops"):
        count = ssaa.save_labelled(crops, texts, folder)
        st.success(plain(f"Saved {count} words. Next: scriptvit adapt --data {folder} --out mine.pt"))


def _table(crops: tuple, texts: list[str] | None) -> pd.DataFrame:
    numbers, pictures = range(1, len(crops) + 1), [data_url(Image.fromarray(word.pixels)) for word in crops]
    return pd.DataFrame({"number": numbers, "crop": pictures, "text": texts or [word.text for word in crops]})
