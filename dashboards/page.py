"""The page: the shared choices on the left, and one view."""

import streamlit as st

from . import changing, comparing, inspecting, reading, results, server, sidebar, writing
from .session import messages

VIEWS = {
    "Inspect": inspecting.draw,
    "What if": changing.draw,
    "Compare": comparing.draw,
    "Results": results.draw,
    "Write": writing.draw,
    "Read": reading.draw,
}
LOOK = """<style>
[data-testid=stMainBlockContainer] { padding: 3.8rem 2rem 2rem; max-width: 1100px }
[data-testid=stSidebarHeader] { height: 2rem; margin: 0 }
.evidence { border-left: 4px solid #8888; padding-left: .6rem; margin: 0; min-height: 3.2rem; align-content: center }
.selection { margin: 0 }
img.board { width: 100%; border-radius: 6px }
</style>"""


def draw() -> None:
    st.set_page_config("ssaa", layout="wide")
    st.html(LOOK)
    start = server.started[0]
    with st.sidebar:
        result = sidebar.draw(start)
    st.session_state.setdefault("view", "Read" if start.reader else "Inspect")
    view = st.segmented_control("View", VIEWS, required=True, key="view", label_visibility="collapsed")
    with messages():
        VIEWS[view or "Inspect"](start, result)
