"""The generator's configurations."""

from dataclasses import dataclass

SYMBOL_WIDTH = 16


@dataclass(frozen=True)
class PixelConfig:
    """A generator whose fusion decoder feeds the synthesis network directly, as in the paper."""

    name: str
    canvas: tuple[int, int]  # (rows, cols) to which each style word is padded
    patch: int
    drop_blank: bool  # whether patches without ink stay out of the style memory
    vit_width: int
    vit_depth: int
    width: int  # of the style memory and the fusion decoder
    channels: tuple[int, int, int, int]  # of the synthesis network, from 4 rows to 32
    instance_norm: bool = False  # the paper's synthesis network, with its wide kernels
    dropout: float = 0.0
    symbol_widths: bool = False  # each symbol takes its own width, not an even share of the word's
    layers: int = 3
    heads: int = 8

    @property
    def grid(self) -> tuple[int, int]:
        return self.canvas[0] // self.patch, self.canvas[1] // self.patch


@dataclass(frozen=True)
class FlowConfig:
    """A generator whose fusion decoder steers a flow, which draws a code for each glyph."""

    name: str
    stem: tuple[int, int, int]  # channels of the convolutions that embed the patches
    vit_depth: int
    width: int  # of the ViT, the style memory and the fusion decoder
    flow_width: int
    flow_depth: int
    channels: tuple[int, int, int, int]  # of the synthesis network, from a glyph's code to the canvas
    layers: int = 3
    heads: int = 8


Config = PixelConfig | FlowConfig
PAPER = PixelConfig("paper", (224, 224), 16, False, 384, 12, 512, (512, 256, 128, 64), instance_norm=True, dropout=0.1)
CONFIGS: dict[str, Config] = {
    "paper": PAPER,
    "compact": FlowConfig("compact", (48, 96, 192), 4, 384, 384, 6, (768, 256, 128, 64)),
    "small": FlowConfig("small", (32, 64, 128), 2, 192, 256, 3, (512, 128, 64, 32)),
}
