from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from streamlit.testing.v1 import AppTest

import ssaa
from scriptvit.htr.compose import Chart
from scriptvit.htr.lines import read_lines
from tests.scriptvit.htr.pages import PAGE


@pytest.fixture(scope="module")
def line(cipher):
    return Chart.read(cipher / "chart", []).compose(np.random.default_rng(5), 8, 0)


@pytest.mark.parametrize("method", ssaa.LINE_METHODS)
def test_the_top_stroke_lies_in_its_symbol(reader, line, method):
    grey, symbols, boxes = line
    result = ssaa.LineExplainer.load(reader).explain(grey, method=method)
    assert tuple(symbol.name for symbol in result.symbols) == symbols
    tops = result.strokes.groupby("position").first().reindex(range(len(symbols)))
    # The reader's weights differ between processors, and a good one still misses about one symbol in twenty.
    # A map that ignored the symbol would find one of the eight, and one that lagged by a symbol none.
    assert ((tops.left + tops.right) / 2).between(boxes[:, 1], boxes[:, 3]).sum() >= 5


def test_the_evidence_is_the_drop_in_probability(reader, line):
    one = ssaa.LineExplainer.load(reader).explain(line[0])[3]
    assert float(one.case.drawn[3].exp()) == pytest.approx(one.symbol.confidence, abs=1e-4)
    assert one.symbol.confidence >= one.evidence.change > 3 * one.evidence.random_change


def test_the_command_saves_what_loads(cipher, reader, command, refused):
    arguments = "ssaa", "explain", "--checkpoint", reader, "--image", cipher / "task/img/00.png"
    assert not command(*arguments, "--symbols", "0,2").returncode
    loaded, fresh = (
        ssaa.LineExplanation.load("ssaa-out"),
        ssaa.LineExplainer.load(reader).explain(arguments[-1], symbols=(0, 2)),
    )
    pd.testing.assert_frame_equal(loaded.strokes, fresh.strokes)
    assert loaded.symbols == fresh.symbols and loaded[2].verdict == fresh[2].verdict
    assert loaded._repr_png_() == fresh._repr_png_() and ",=1+1" not in Path("ssaa-out/strokes.csv").read_text()
    assert "methods are" in refused(*arguments, "--method", "rollout")
    assert "for readers" in refused("ssaa", "explain", "--text", "a", "--method", "gradient", "--out", "other")


def test_a_correction_is_training_data(reader, line, tmp_path):
    result = ssaa.LineExplainer.load(reader).explain(line[0])
    for text in "a b", "a <CLEARTEXT an 25.>":
        result.save_corrected(text, tmp_path)
    (saved,) = read_lines(tmp_path)
    assert saved.symbols == ("a", "<CLEARTEXT an 25.>") and np.array_equal(saved.crop().grey, line[0])


def test_version_1_opens():
    stored = Path(__file__).with_name("stored")
    result = ssaa.LineExplanation.load(stored / "line-explanation-1")
    assert result.text.startswith("dt dt w z") and len(result.strokes) == 2 and "0.82" in result[1].verdict
    explainer = ssaa.LineExplainer.load(stored / "reader-1.pt", "cpu")
    logits = explainer.reader.head(explainer.reader.encode(torch.eye(48, 64)[None], torch.tensor([16])))
    assert logits[0, 3].tolist() == pytest.approx([-0.0224, -0.5157, -1.5015], abs=1e-3) and "dt" in explainer.examples


def test_the_dashboard_reads_a_page_line_by_line(reader):
    def read_view():
        from types import SimpleNamespace

        import streamlit as st

        from dashboards.reading import draw

        draw(SimpleNamespace(reader=st.session_state.reader, device="cpu"), None)

    app = AppTest.from_function(read_view, default_timeout=60)
    app.session_state.reader = str(reader)
    app.run().file_uploader[0].set_value(("p.png", PAGE.read_bytes(), "image/png")).run()
    assert app.selectbox[1].options == ["1", "2", "3"]
    first = app.session_state["memory-line"][1].grey
    assert not app.selectbox[1].select(3).run().exception
    assert len(first) < 120 and not np.array_equal(app.session_state["memory-line"][1].grey, first)
