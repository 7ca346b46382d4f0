"""A board that takes clicks or a lasso.

Plotly gives no selection for an image, and Streamlit rebuilds a chart whenever its figure changes. So the chart
holds only invisible points, which stay the same while the style does, and the picture is its CSS background.
"""

from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from PIL import Image

from .board import Board, data_url
from .session import remembered


def show(board: Board, picture: Image.Image, key: str, on_click: Callable[[], None] | None = None) -> Any:
    """With `on_click` the chart takes clicks, and without it a lasso. -> the selection."""
    look = f"background: url({data_url(picture)}) 0 0 / 100% 100%; border-radius: 6px"
    st.html(f"<style>.st-key-{key} .svg-container {{ {look} }}</style>")
    figure = remembered(f"chart-{key}", (tuple(board.words), board.width), lambda: _figure(board, on_click is None))
    options: dict = {"on_select": on_click or "rerun", "selection_mode": "points" if on_click else "lasso"}
    config = {"displayModeBar": False, "showTips": False}
    return st.plotly_chart(
        figure, width=board.width, height=board.height, theme=None, key=key, config=config, **options
    )


def _figure(board: Board, lasso: bool) -> go.Figure:
    unseen = {"mode": "markers", "marker": {"color": "rgba(0,0,0,0)", "size": 4}, "hoverinfo": "none"}
    traces = [go.Scatter(x=points[:, 1].tolist(), y=points[:, 0].tolist(), **unseen) for points in board.targets()]
    axis, clear = {"visible": False, "fixedrange": True}, "rgba(0,0,0,0)"
    layout = {
        "xaxis": axis | {"range": [0, board.width]},
        "yaxis": axis | {"range": [board.height, 0]},
        "margin": dict.fromkeys("lrtb", 0),
        "dragmode": "lasso" if lasso else "pan",
        **{
            "paper_bgcolor": clear,
            "plot_bgcolor": clear,
            "template": "none",
            "showlegend": False,
            "hovermode": "closest",
        },
    }
    return go.Figure(traces, layout)
