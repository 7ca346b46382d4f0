"""The networks of a run: made anew, or carried over from a checkpoint and grown to the data."""

import copy
import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any

import timm
import torch
import torch.nn.functional as F
from timm.layers import build_sincos2d_pos_embed
from torch import Tensor, nn

from scriptvit.alphabet import Alphabet
from scriptvit.checkpoint import Checkpoint
from scriptvit.errors import InputError
from scriptvit.model.config import CONFIGS, Config
from scriptvit.model.generator import Generator
from scriptvit.storage.tensors import Weights, to_fp16
from scriptvit.train.critics import DISTORTIONS, Critic, Discriminator, MemoryProbe
from scriptvit.train.recipe import Recipe

CRITICS = ("recogniser", "classifier", "discriminator", "probe")
VIT = "vit_small_patch16_224"


def config_for(recipe: Recipe, start: Checkpoint | None) -> Config:
    config = start.config if start else CONFIGS[recipe.model]
    return replace(config, symbol_widths=config.symbol_widths or recipe.staged)


class Networks(nn.Module):
    """Everything that is trained, and the running average of the generator, which is what gets used."""

    def __init__(self, config: Config, alphabet: Alphabet, writers: list[str], channels: int) -> None:
        super().__init__()
        self.writers, self.channels = writers, channels
        self.generator = Generator(config, alphabet)
        self.recogniser = Critic(channels, 1 + len(alphabet))
        self.classifier = Critic(channels, DISTORTIONS + len(writers))
        self.discriminator = Discriminator(channels, len(alphabet), config.width)
        self.probe = MemoryProbe(config.width, len(writers), len(alphabet))
        _initialise(self.generator)
        self.average = copy.deepcopy(self.generator).requires_grad_(False).eval()

    def checkpoint(self, origin: dict[str, Any], terms: str) -> Checkpoint:
        critics: dict[str, Any] = {name: to_fp16(getattr(self, name)) for name in CRITICS}
        critics |= {"writers": self.writers, "channels": self.channels}
        return Checkpoint(self.average.config, self.average.alphabet, to_fp16(self.average), origin, terms, critics)

    @torch.no_grad()
    def start_from(self, start: Checkpoint, recipe: Recipe) -> None:
        """Take over every weight of `start`. Its alphabet must be the beginning of ours."""
        alphabet, known = self.generator.alphabet, len(start.alphabet)
        carry_over(self.generator, start.weights)
        for name in CRITICS:
            carry_over(getattr(self, name), start.critics.get(name, {}))
        if start.origin.get("recipe", {}).get("name_writer", False) != recipe.name_writer:
            self.discriminator.style.weight.zero_()  # it learned to read another account of the hand
        if "classifier" not in start.critics and "recogniser" in start.critics:  # it already knows strokes
            carry_over(self.classifier, {k: v for k, v in start.critics["recogniser"].items() if "head" not in k})
        old = {name: number for number, name in enumerate(start.critics.get("writers", []))}
        for head, owner, key in (self.classifier.head, "classifier", "head"), (self.probe.writer, "probe", "writer"):
            for part, values in head.named_parameters():
                for number, name in enumerate(self.writers, DISTORTIONS):
                    values[number] = (
                        start.critics[owner][f"{key}.{part}"][DISTORTIONS + old[name]] if name in old else 0
                    )
        _compose_accents(self.generator.content_encoder.symbols.weight, alphabet, known, 0.6)
        _compose_accents(self.recogniser.head.weight[1:], alphabet, known, 0.3)
        self.recogniser.head.bias[1 + known :] = self.recogniser.head.bias[1 : 1 + known].min() - 1


@torch.no_grad()
def carry_over(network: nn.Module, stored: Weights) -> None:
    """Copy stored weights in. A table with a row for each symbol or writer may have changed its length."""
    for name, values in network.state_dict().items():
        if name in stored and values.ndim:
            rows = min(len(values), len(stored[name]))
            values[:rows] = stored[name][:rows]


def _compose_accents(table: Tensor, alphabet: Alphabet, known: int, strength: float) -> None:
    """Start each new accented letter as its plain letter plus a direction that it shares with all of that accent."""
    marks: dict[str, Tensor] = {}
    for number, symbol in enumerate(alphabet.symbols[known:], known):
        plain, *mark = list(unicodedata.normalize("NFD", symbol))
        if len(symbol) == 1 and mark and plain in alphabet.index:
            direction = marks.setdefault(mark[0], torch.randn_like(table[0]) * table[:known].std())
            table[number] = table[alphabet.index[plain]] + strength * direction


@torch.no_grad()
def _initialise(generator: Generator) -> None:
    vit = generator.style_encoder.vit
    vit.pos_embed[0, 1:] = build_sincos2d_pos_embed(list(generator.config.grid), vit.embed_dim, temperature=30) / 2
    vit.patch_embed.proj.bias.copy_(-vit.patch_embed.proj.weight.sum((1, 2, 3)))  # bare paper embeds as zero
    for weight in generator.fusion.parameters():
        if weight.ndim == 2:
            nn.init.xavier_uniform_(weight)
    convolutions = [module for module in generator.synthesis.modules() if isinstance(module, nn.Conv2d)]
    for conv in convolutions:
        nn.init.kaiming_normal_(conv.weight, nonlinearity="linear")
    convolutions[-1].weight.mul_(0.3)
    nn.init.zeros_(generator.advance.weight)
    nn.init.zeros_(generator.advance.bias)


@torch.no_grad()
def load_pretrained_vit(generator: Generator, name_or_file: str) -> None:
    """Start the style encoder from timm's ViT-S/16, refitted to one channel and to this patch size and grid."""
    try:
        if Path(name_or_file).is_file():
            source = timm.models.load_state_dict(name_or_file, weights_only=True)
        else:
            source = timm.create_model(name_or_file, pretrained=True).state_dict()
    except Exception as error:  # the hub, the network and the unpickler each have errors of their own
        raise InputError(
            f"Cannot load the pretrained encoder {name_or_file} ({type(error).__name__}):"
            f" give --pretrained a file of timm's {VIT} weights, or '' to start from nothing."
        ) from error
    vit, (rows, cols), patch = generator.style_encoder.vit, generator.config.grid, generator.config.patch
    try:
        state = {name: source[name].float() for name in vit.state_dict()}
        grey = state["patch_embed.proj.weight"].sum(1, keepdim=True)
        state["patch_embed.proj.weight"] = F.avg_pool2d(grey, 16 // patch, divisor_override=1)
        grid = state["pos_embed"][:, 1:].unflatten(1, (14, 14)).permute(0, 3, 1, 2).narrow(2, (14 - rows) // 2, rows)
        grid = F.interpolate(grid, (rows, cols), mode="bicubic").flatten(2).transpose(1, 2)
        vit.load_state_dict(state | {"pos_embed": torch.cat([state["pos_embed"][:, :1], grid], 1)})
    except (KeyError, RuntimeError) as error:
        raise InputError(f"{name_or_file} does not fit this encoder: use {VIT} with paper or compact.") from error
