"""Starting the dashboard. Models are the only thing that its tabs share."""

import os
import socket
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from streamlit.web import bootstrap

import ssaa

OPTIONS = {
    "server.address": "127.0.0.1",
    "server.allowedHosts": ["127.0.0.1", "localhost"],
    "server.showEmailPrompt": False,
    "server.fileWatcherType": "none",  # it trips on torch
    "browser.serverAddress": "127.0.0.1",
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "viewer",
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,
    "global.developmentMode": False,
    "theme.light.primaryColor": "#1465b8",
    "theme.dark.primaryColor": "#3d8fdb",
}


@dataclass(frozen=True)
class Start:
    """What the command line asked for."""

    explainer: ssaa.Explainer
    model_options: dict[str, str]  # as `Explainer.load` takes them
    device: str | None
    styles: str
    reader: str  # the checkpoint, if it is a reader's


started: list[Start] = []


def prepare(checkpoint: Path | None, adapter: str | None, device: str | None, styles: Path | None) -> Start:
    """Load and try everything now, so that a wrong option fails in the terminal and the first page is quick."""
    try:
        explainer, reader = ssaa.Explainer.load(checkpoint, device, adapter), ""
    except ssaa.WrongKind:
        ssaa.LineExplainer.load(reader := str(checkpoint), device)
        explainer, checkpoint = ssaa.Explainer.load(None, device), None
    explainer.explain(None, explainer.model.alphabet.symbols[-1]).pictures()
    if styles:
        ssaa.Writers(styles)
    given = {name: str(value) for name, value in (("checkpoint", checkpoint), ("adapter", adapter)) if value}
    return Start(explainer, given, device, str(styles or ""), reader)


def serve(start: Start, port: int | None, browser: bool) -> None:
    try:
        socket.create_server(("127.0.0.1", port or 0)).close()
    except OSError as error:
        raise ssaa.InputError(f"Port {port} is not free: choose another --port, or leave it out.") from error
    started[:] = [start]
    screen = sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    options = OPTIONS | {"server.port": port, "server.headless": not (browser and screen)}
    bootstrap.load_config_options(options)
    bootstrap.run(str(Path(__file__).with_name("app.py")), False, [], options)


def other_explainer(checkpoint: str) -> ssaa.Explainer:
    path = ssaa.user_path(checkpoint)
    return _load(path, path.stat().st_mtime_ns if path.is_file() else 0)


@lru_cache(2)
def _load(path: Path, _modified: int) -> ssaa.Explainer:
    return ssaa.Explainer.load(path, started[0].device)
