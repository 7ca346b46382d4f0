"""What one tab remembers, and how it shows a user's text and mistakes."""

import html
import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import streamlit as st

import ssaa


@dataclass(frozen=True, eq=False)
class Style:
    words: tuple[Any, ...]
    label: str
    files: tuple[str, ...] = ()  # what `--style` would name; none for the bundled example
    choice: Any = None  # with every crop, where they are known
    crops: tuple[int, ...] = ()  # what `--crops` would say


def remembered[T](slot: str, key: Hashable, make: Callable[[], T]) -> T:
    """`make()`, made again only when `key` changes. It stays in this tab."""
    held = st.session_state.get(f"memory-{slot}")
    if held is None or held[0] != key:
        held = st.session_state[f"memory-{slot}"] = key, make()
    return held[1]


def kept(widget: Callable[..., Any], label: str, first: str, **options: Any) -> str:
    """A text widget whose text outlasts a visit to another view."""
    state, key = st.session_state, f"widget-{label}"
    state.setdefault(key, state.get(f"kept-{label}", first))
    state[f"kept-{label}"] = text = widget(label, key=key, **options)
    return text


def plain(text: object) -> str:
    """Text that Markdown shows as it is. The joiner keeps an address from becoming a link."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    return re.sub(r"(\\@|\\:(?=\S)|(?<=www)\\\.)", "\\1\u2060", escaped)


@contextmanager
def messages() -> Iterator[None]:
    """Show a mistake in the input in place of this block, and let the rest of the page go on."""
    try:
        yield
    except ssaa.InputError as error:
        st.error(plain(error))


def evidence_line(evidence: ssaa.Evidence | None) -> str:
    """HTML for the line; greyed while there is none."""
    look = "opacity: .5" if evidence is None else "" if evidence.supported else "border-color: #e8890c"
    line = html.escape(str(evidence or "Testing these strokes against random ink…"))
    state = "pending" if evidence is None else "done"
    return f'<p class="evidence {state}" style="{look}">{line}</p>'
