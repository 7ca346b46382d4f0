"""The Results view: saved explanations, reports and audits."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd
import streamlit as st

import ssaa

from . import sidebar
from .server import Start
from .session import Style, plain, remembered

ROWS_SHOWN = 5000
state = st.session_state


def draw(start: Start, _: ssaa.Explanation) -> None:
    typed = st.text_input(
        "Folder of a saved explanation, report or audit", state.get("results", ""), placeholder="ssaa-out"
    )
    state.results = typed.strip()
    if not state.results:
        return
    folder = ssaa.user_path(state.results)
    folder = folder.parent if folder.is_file() else folder
    kinds = {"explanation.json": _explanations, "settings.json": _report, "audit.json": _audit}
    if not (record := next((folder / name for name in kinds if (folder / name).is_file()), None)):
        raise ssaa.InputError(f"{folder} holds no results: give the --out folder of ssaa explain, report or audit.")
    kinds[record.name](start, folder, (record, record.stat().st_mtime_ns))


def _browse(table: pd.DataFrame, jump: Callable[[dict], None]) -> None:
    wanted, column, order = st.columns([3, 2, 1], vertical_alignment="bottom")
    texts = [name for name in table if pd.api.types.is_string_dtype(table[name])]
    for word in (typed := wanted.text_input("Filter", placeholder=", ".join(texts))).split():
        table = table[
            pd.concat([table[n].str.contains(word, case=False, regex=False) for n in texts], axis=1).any(axis=1)
        ]
    by, falling = column.selectbox("Sort by", table.columns), order.toggle("Falling")
    shown = table.sort_values(by, ascending=not falling, kind="stable").head(ROWS_SHOWN)
    st.caption(f"{len(shown):,} of {len(table):,} matching rows. Tick one to open it; otherwise the first opens.")
    options: dict = {
        "on_select": "rerun",
        "selection_mode": "single-row",
        "key": f"rows-{state.results, typed, by, falling}",
    }
    rows = st.dataframe(shown, height=300, hide_index=True, **options).selection.rows
    row = shown.iloc[rows[:1] or [0]].to_dict("records")[0] if len(shown) else {}
    st.button("Open in Inspect", on_click=jump, args=(row,), disabled=not row, type="primary")


def _note_model(start: Start, model: dict) -> None:
    if model.get("sha256", model) != start.explainer.about.get("sha256", start.explainer.about):
        st.warning(
            plain(f"These were made with another model ({model['name']}). Inspect will use the one that is loaded.")
        )


def _explanations(start: Start, folder: Path, key: tuple) -> None:
    try:
        saved = remembered("results", key, lambda: ssaa.load_all(folder))
    except ssaa.InputError as error:
        try:
            line = remembered("results", (key, "line"), lambda: ssaa.LineExplanation.load(folder))
        except ssaa.InputError:
            raise error from None
        st.dataframe(line.strokes, height=300, hide_index=True)
        st.image(remembered("results-figure", key, line._repr_png_))
        return
    _note_model(start, saved[0].model)

    def jump(row: dict) -> None:
        result = saved[row["word"]]
        style = Style(result.images, "a saved style", tuple(word.name for word in result.images))
        sidebar.open_in_inspect(style, result.text, result.settings, start.explainer)

    tables = [r.strokes.assign(word=n, text=r.text, method=r.settings.method) for n, r in enumerate(saved)]
    table = pd.concat(tables, ignore_index=True)
    _browse(table[[*table.columns[-3:], *table.columns[:-3]]], jump)
    st.image(remembered("results-figure", key, lambda: ssaa.figure(saved)._repr_png_()))  # type: ignore[attr-defined]


def _report(start: Start, folder: Path, key: tuple) -> None:
    report = remembered("results", key, lambda: ssaa.Report.load(folder))
    _note_model(start, report.about["model"])

    def jump(row: dict) -> None:
        words = report.style(row["writer"])
        style = Style(words, row["writer"], tuple(word.name for word in words))
        sidebar.open_in_inspect(style, row["text"], report.settings, start.explainer)

    first = ["id", "writer", "text", "evidence", "supported"]
    _browse(report.explanations[[*first, *report.explanations.columns.drop(first)]], jump)


def _audit(start: Start, folder: Path, key: tuple) -> None:
    audit = remembered("results", key, lambda: ssaa.Audit.load(folder))
    _note_model(start, audit.about["model"])

    def jump(row: dict) -> None:
        method = row["method"] if row["method"] in ssaa.METHODS else state.method
        sidebar.open_in_inspect(state.style, state.word, replace(ssaa.Settings(), method=method), start.explainer)

    st.text("\n".join(f"{method}: {audit.verdict(method)}" for method in audit.about["methods"]))
    _browse(audit.table, jump)
    st.image(remembered("results-figure", key, audit._repr_png_))
