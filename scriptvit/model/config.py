"""The generator's configurations."""

from dataclasses import dataclass

SYMBOL_WIDTH = 16


@dataclass(frozen=True)
class Config:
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


CONFIGS = {
    "paper": Config("paper", (224, 224), 16, False, 384, 12, 512, (512, 256, 128, 64), instance_norm=True, dropout=0.1),
    "compact": Config("compact", (32, 224), 8, True, 384, 4, 512, (256, 192, 128, 64)),
    "small": Config("small", (32, 224), 8, True, 192, 2, 256, (128, 96, 64, 32)),
}
