"""The script that Streamlit runs for each change on a page."""

from importlib import import_module

import_module("ssaa.dashboard.page").draw()
