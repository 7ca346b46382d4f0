"""The Read view: click a symbol, see its ink and its runners-up, correct it, and save the line for training."""

import streamlit as st

import ssaa

from .server import Start
from .session import kept, plain, remembered

UNSURE = 0.7
state = st.session_state


def draw(start: Start, _: ssaa.Explanation) -> None:
    left, right = st.columns(2)
    with left:
        typed = kept(st.text_input, "Reader", start.reader, placeholder="run/model.pt").strip()
        method = st.selectbox("Method for the reader", ssaa.LINE_METHODS)
    state.line_file = file = right.file_uploader("An image of a line or a page") or state.get("line_file")
    if not typed or not file:
        st.caption("Give a checkpoint that scriptvit htr train wrote, and a line to read.")
        return
    path = ssaa.user_path(typed)
    key = typed, path.stat().st_mtime_ns if path.exists() else 0
    explainer = remembered("reader", key, lambda: ssaa.LineExplainer.load(path, start.device))
    lines = remembered("lines", (key, file.file_id), lambda: explainer.find_lines(file.getvalue(), file.name))
    number = right.selectbox(f"Which of its {len(lines)} lines", range(1, len(lines) + 1)) if len(lines) > 1 else 1
    shown = key, file.file_id, number
    result = remembered(
        "line", (shown, method), lambda: explainer.explain(lines[number - 1], file.name, "line", method=method)
    )
    names = remembered("names", shown, lambda: [symbol.name for symbol in result.symbols])

    def label(n: int) -> str:
        name = plain(_shown(names[n]))
        changed, unsure = names[n] != result.symbols[n].name, result.symbols[n].confidence < UNSURE
        return f":green[**{name}**]" if changed else f":orange[**{name}**]" if unsure else name

    # The labels change with each correction, and the buttons are made anew with them.
    chosen = state.get("position", 0) if state.get("position_in") is names else 0
    picture = st.empty()
    position = st.pills(
        "Symbols: orange is unsure, green is corrected",
        range(len(names)),
        default=chosen,
        required=True,
        format_func=label,
        key=f"symbols-{shown, *names}",
    )
    state.position, state.position_in = position or 0, names
    picture.image(result.picture([state.position]), output_format="PNG")
    _correct(explainer, result, state.position, names)
    folder = kept(st.text_input, "Folder for corrected lines", "corrections").strip()
    if st.button("Save the line as training data", type="primary"):
        result.save_corrected(" ".join(names), folder)
        st.success(
            plain(f"Saved. Next: scriptvit htr train --data YOUR_LINES --data {folder} --init {typed} --out NEW")
        )


def _shown(name: str) -> str:
    return {"": "(nothing)", "<SPACE>": "␣"}.get(name, "◌" * (len(name) == 1 and "\u0300" <= name < "\u0370") + name)


def _correct(explainer: ssaa.LineExplainer, result: ssaa.LineExplanation, position: int, names: list[str]) -> None:
    symbol, verdict = result.symbols[position], st.empty()
    options = (symbol.name, symbol.confidence), *symbol.runners_up
    for number, (column, (name, chance)) in enumerate(zip(st.columns(len(options)), options)):
        with column.container(border=True, height=150):
            label = plain(f"{_shown(name)} ({chance:.0%})")
            st.button(label, f"option-{number}", on_click=names.__setitem__, args=(position, name))
            if (example := explainer.examples.get(name)) is not None:
                st.image(example, width=int(1.2 * example.shape[1]), output_format="PNG")
    key = f"typed-{position}-{names[position]}"
    st.text_input(
        "Or type the right symbol: several between spaces, or none",
        names[position],
        key=key,
        on_change=lambda: names.__setitem__(position, state[key].strip()),
    )
    verdict.text(result[position].verdict)
