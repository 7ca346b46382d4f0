"""The bundled checkpoint, and five example words that it wrote."""

from pathlib import Path

CHECKPOINT = Path(__file__).with_name("scriptvit.pt")
EXAMPLE_STYLE = Path(__file__).with_name("example")
UPRIGHT = Path(__file__).with_name("upright.txt")
