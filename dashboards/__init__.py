"""The dashboard. It is installed as `ssaa.dashboard`, and calls the public API only."""
