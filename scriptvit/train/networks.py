"""The networks that a flow generator's run trains."""

from typing import Any

import torch
from torch import nn

from scriptvit.alphabet import Alphabet
from scriptvit.checkpoint import Checkpoint
from scriptvit.engine.weights import KeepsBest, carry_over
from scriptvit.model.config import FlowConfig
from scriptvit.model.flow import VECTOR
from scriptvit.model.flow_generator import FlowGenerator
from scriptvit.model.letters import GlyphEncoder
from scriptvit.model.recogniser import Critic
from scriptvit.storage.tensors import to_fp16

TEACHERS = ("recogniser", "glyph_encoder", "probe", "guess")


class Probe(nn.Module):
    """Reads from a memory token which glyph its patch lies in, and that glyph's code and placement."""

    def __init__(self, width: int, glyphs: int) -> None:
        super().__init__()
        self.glyph, self.vector = nn.Linear(width, glyphs), nn.Linear(width, VECTOR)


class FlowNetworks(KeepsBest[FlowGenerator]):
    """The generator, and the networks that only teach it. The checkpoint holds the generator's best average."""

    def __init__(self, config: FlowConfig, alphabet: Alphabet, channels: int) -> None:
        generator = FlowGenerator(config, alphabet)
        super().__init__(generator)
        self.generator, self.channels = generator, channels
        self.recogniser = Critic(channels, 1 + len(alphabet))
        self.glyph_encoder = GlyphEncoder(len(generator.glyphs))
        self.probe = Probe(config.width, len(generator.glyphs))
        self.guess = nn.Linear(config.width, VECTOR)  # the mean of a letter's vector, straight from its fused symbol

    def checkpoint(self, origin: dict[str, Any], terms: str) -> Checkpoint:
        critics: dict[str, Any] = {name: to_fp16(getattr(self, name)) for name in TEACHERS} | {
            "channels": self.channels
        }
        return Checkpoint(self.best.config, self.best.alphabet, to_fp16(self.best), origin, terms, critics)

    @torch.no_grad()
    def start_from(self, start: Checkpoint | None, pretrained: str = "") -> None:
        """The alphabet of `start` must be the beginning of ours. Of the other design, only its recogniser is of use."""
        if start is None:
            return
        same_design = isinstance(start.config, FlowConfig)
        for name in TEACHERS if same_design else ("recogniser",):
            carry_over(getattr(self, name), start.critics.get(name, {}))
        if same_design:
            for generator in self.generator, self.average, self.best:
                carry_over(generator, start.weights)
