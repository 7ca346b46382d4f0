"""The four networks of the paper's training: made anew, or carried over from a checkpoint and grown to the data."""

__lazy_modules__ = ["timm", "timm.layers"]

import copy
from pathlib import Path
from typing import Any

import timm
import torch
import torch.nn.functional as F
from timm.layers import build_sincos2d_pos_embed
from torch import nn

from scriptvit.alphabet import Alphabet
from scriptvit.checkpoint import Checkpoint
from scriptvit.engine.weights import carry_over
from scriptvit.errors import InputError
from scriptvit.model.config import PixelConfig
from scriptvit.model.pixel_generator import PixelGenerator
from scriptvit.model.recogniser import Critic
from scriptvit.storage.tensors import Weights, to_fp16
from scriptvit.train.discriminator import Discriminator
from scriptvit.train.distort import DISTORTIONS

CRITICS = ("recogniser", "classifier", "discriminator")
VIT = "vit_small_patch16_224"


class PaperNetworks(nn.Module):
    """Everything that is trained, and the running average of the generator, which is what gets used."""

    def __init__(self, config: PixelConfig, alphabet: Alphabet, writers: list[str], channels: int) -> None:
        super().__init__()
        self.writers, self.channels = writers, channels
        self.generator = PixelGenerator(config, alphabet)
        self.recogniser = Critic(channels, 1 + len(alphabet))
        self.classifier = Critic(channels, DISTORTIONS + len(writers))
        self.discriminator = Discriminator(channels, len(alphabet), config.width)
        _initialise(self.generator)
        self.average = copy.deepcopy(self.generator).requires_grad_(False).eval()
        self.register_load_state_dict_pre_hook(_without_probe)

    def checkpoint(self, origin: dict[str, Any], terms: str) -> Checkpoint:
        critics: dict[str, Any] = {name: to_fp16(getattr(self, name)) for name in CRITICS}
        critics |= {"writers": self.writers, "channels": self.channels}
        return Checkpoint(self.average.config, self.average.alphabet, to_fp16(self.average), origin, terms, critics)

    @torch.no_grad()
    def start_from(self, start: Checkpoint | None, pretrained: str) -> None:
        """Take over every weight of `start`, whose alphabet must be the beginning of ours; or only a pretrained ViT."""
        if start:
            carry_over(self.generator, start.weights)
            for name in CRITICS:
                carry_over(getattr(self, name), start.critics.get(name, {}))
            old = {name: number for number, name in enumerate(start.critics.get("writers", []), DISTORTIONS)}
            for part, values in self.classifier.head.named_parameters():
                for number, name in enumerate(self.writers, DISTORTIONS):
                    values[number] = start.critics["classifier"][f"head.{part}"][old[name]] if name in old else 0
        elif pretrained:
            load_pretrained_vit(self.generator, pretrained)
        self.average.load_state_dict(self.generator.state_dict())


def _without_probe(_: nn.Module, state: Weights, *__: object) -> None:
    """A run of version 1 also stored a probe, which the paper's training never used."""
    for name in [name for name in state if name.startswith("probe.")]:
        del state[name]


@torch.no_grad()
def _initialise(generator: PixelGenerator) -> None:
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
def load_pretrained_vit(generator: PixelGenerator, name_or_file: str) -> None:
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
        raise InputError(f"{name_or_file} does not fit this encoder: use {VIT}.") from error
