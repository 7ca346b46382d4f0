"""The What if view."""

import streamlit as st

import ssaa

from . import chart
from .board import Board
from .inspecting import WIDTH
from .server import Start
from .session import plain, remembered

state = st.session_state


def draw(start: Start, result: ssaa.Explanation) -> None:
    names = dict(enumerate(f"{number}: {word.name}" for number, word in enumerate(result.images)))
    erase, drop, swap = st.columns(3)
    state.marked = erase.multiselect(
        "Erase strokes", result.strokes["rank"].tolist(), state.marked, placeholder="by rank"
    )
    dropped = drop.multiselect("Drop references", names, format_func=names.__getitem__, placeholder="none")
    swapped = swap.selectbox("Swap a reference", names, None, format_func=names.__getitem__, placeholder="none")
    swaps = {}
    if swapped is not None and (other := st.file_uploader("The word to put in its place")):
        swaps[swapped] = remembered(
            "swap", other.file_id, lambda: ssaa.read_word(other.getvalue(), other.name, start.explainer.model.height)
        )
    board = Board.of(result.images, WIDTH, 56)
    lassos = chart.show(board, board.picture(result, 5, state.marked), "lasso").selection.lasso
    regions: dict = {}
    for lasso in lassos:
        regions |= {n: mask | regions.get(n, False) for n, mask in board.regions(lasso["y"], lasso["x"]).items()}
    if not (state.marked or dropped or swaps or regions):
        st.caption("Draw round some ink to erase it, and double-click to undo. Or choose above.")
        return
    outcome = result.what_if(state.marked, dropped, regions, swaps)
    st.text(repr(outcome))
    pictures = outcome.pictures()
    for column, (name, pixels) in zip(st.columns(len(pictures)), pictures.items()):
        caption = "Difference: orange is ink gained, blue is ink lost" if name == "Difference" else name
        column.image(
            pixels, plain(caption), width=min(280, 70 * pixels.shape[1] // len(pixels) + 1), output_format="PNG"
        )
