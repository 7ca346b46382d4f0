"""The readers: one encoder, with a CTC head and perhaps an attention decoder on it. Output 0 is no symbol."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scriptvit.alphabet import Alphabet
from scriptvit.htr.ink import HEIGHT

FRAME, MARGIN = 4, 8  # pixels for each column of the encoder's output; paper on each side of a line
# How much each architecture listens to its CTC head and to its decoder when it reads.
ARCHITECTURES = {"crnn": (1.0, 0.0), "seq2seq": (0.0, 1.0), "hybrid": (0.6, 0.4)}
# (channels, kernel, stride)
LAYERS = [(24, 5, 2), (48, 3, 2), (48, 3, 1), (96, 3, (2, 1)), (96, 3, (2, 1))]
NEAR = 24  # frames ahead that have a learned bias of their own


@dataclass(frozen=True)
class ReaderConfig:
    architecture: str = "crnn"
    width: int = 192
    stretch: float = 1.0  # lines are widened by it, so that a symbol has a few frames
    body: tuple[float, ...] = (0.35, 0.65)  # where the letters' bodies lie in a training line, from its top
    direction: str = ""  # the script's, ltr or rtl; a reader of format version 1 has none, and reorders nothing


def as_batch(lines: Sequence[np.ndarray], device: torch.device | str = "cpu") -> tuple[Tensor, Tensor]:
    """uint8 ink -> float (line, row, col) with margins, and each line's number of frames."""
    frames = [-(-(line.shape[1] + 2 * MARGIN) // FRAME) for line in lines]
    ink = np.zeros((len(lines), HEIGHT, -(-max(frames) // 8) * 8 * FRAME), np.uint8)
    for slot, line in zip(ink, lines):
        slot[:, MARGIN : MARGIN + line.shape[1]] = line
    return torch.from_numpy(ink).to(device) / 255, torch.tensor(frames, device=device)


def at(memory: Tensor, frames: Tensor) -> Tensor:
    """(line, frame, width) and (line, chosen) -> (line, chosen, width)"""
    return memory.gather(1, frames[..., None].expand(-1, -1, memory.shape[2]))


class Encoder(nn.Module):
    """Convolutions and a BLSTM. A line's result does not depend on the others in its batch."""

    def __init__(self, width: int) -> None:
        super().__init__()
        inputs = [1, *(layer[0] for layer in LAYERS)]
        convs = [nn.Conv2d(wide, own, k, stride, k // 2, bias=False) for wide, (own, k, stride) in zip(inputs, LAYERS)]  # type: ignore[arg-type]
        self.convs = nn.ModuleList([*convs, nn.Conv2d(inputs[-1], width, 3, padding=(0, 1), bias=False)])
        self.norms = nn.ModuleList(nn.BatchNorm2d(own) for own in (*inputs[1:], width))
        self.forth, self.back = (nn.LSTM(width, width // 2, batch_first=True) for _ in range(2))
        self.mix, self.norm = nn.Linear(width, width), nn.LayerNorm(width)

    def local(self, ink: Tensor, frames: Tensor) -> Tensor:
        """Ink (line, row, col) -> what the convolutions see, (line, frame, width)."""
        x = ink[:, None]
        for conv, norm in zip(self.convs, self.norms):
            x = norm(conv(x))
            if not self.training:
                columns = torch.arange(x.shape[3], device=x.device) * (ink.shape[2] // x.shape[3])
                x = x.mul_((columns < FRAME * frames[:, None])[:, None, None])
            x = x.relu_()
        return x[:, :, 0].transpose(1, 2)

    def forward(self, local: Tensor, frames: Tensor) -> Tensor:
        x = F.dropout(local, 0.2, self.training)
        # Reversing each line within its own length is exact, and several times faster than a packed sequence.
        reverse = (frames[:, None] - 1 - torch.arange(x.shape[1], device=x.device)) % x.shape[1]
        both = torch.cat([self.forth(x)[0], at(self.back(at(x, reverse))[0], reverse)], 2)
        return self.norm(x + self.mix(F.dropout(both, 0.2, self.training)))


class Decoder(nn.Module):
    """Attends to the next symbol from where it read the last, and names it. The frame after a line is its end."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.symbols, self.end = nn.Embedding(outputs, width), nn.Parameter(torch.randn(width))
        self.state = nn.GRU(width, width // 2, batch_first=True)
        self.query, self.key = nn.Linear(width // 2, 64), nn.Linear(width, 64)
        self.ahead = nn.Parameter(torch.zeros(NEAR))
        self.prior, self.out = nn.Linear(width // 2, width), nn.Linear(width, outputs)
        nn.init.normal_(self.symbols.weight, std=0.5)

    def prepare(self, memory: Tensor, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """-> the values and keys (line, frame + 1, ...), and the frames."""
        is_end = torch.arange(memory.shape[1] + 1, device=memory.device) == frames[:, None]
        values = torch.where(is_end[..., None], self.end, F.pad(memory, (0, 0, 0, 1)))
        return values, self.key(values), frames

    def forward(
        self, prepared: tuple[Tensor, Tensor, Tensor], last: Tensor, place: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The last symbols and their frames, each (line, step) -> logits, attention (line, step, frame) and state."""
        values, keys, frames = prepared
        seen = self.symbols(last) + at(values, place.clamp(min=0))
        states, state = self.state(F.dropout(seen, 0.2, self.training), state)
        every = torch.arange(values.shape[1], device=values.device)
        ahead, end = every - place[..., None], frames[:, None, None]
        bias = 4 * self.ahead[ahead.clamp(0, NEAR - 1)] - 3 * ahead.clamp(min=2).log()
        scores = (self.query(states) @ keys.mT / 4 + bias).masked_fill(
            (ahead < 1) & (every != end) | (every > end), -1e4
        )
        attention = scores.float().softmax(2)
        read = attention @ values + self.prior(F.dropout(states, 0.4, self.training))
        return self.out(F.dropout(read, 0.2, self.training)).float(), attention, state

    def taught(self, memory: Tensor, frames: Tensor, text: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """Outputs and their frames, (line, symbol) -> logits and attention for each of them and for the end."""
        return self(self.prepare(memory, frames), F.pad(text, (1, 0)), F.pad(places, (1, 0), value=-1))[:2]


class Reader(nn.Module):
    """`seq2seq` has a CTC head too, which shows its decoder where to look in training and is not used in reading."""

    def __init__(self, config: ReaderConfig, alphabet: Alphabet) -> None:
        super().__init__()
        self.config, self.alphabet = config, alphabet
        self.shares = ARCHITECTURES[config.architecture]
        self.encoder, self.head = Encoder(config.width), nn.Linear(config.width, 1 + len(alphabet))
        self.decoder = Decoder(config.width, 1 + len(alphabet)) if self.shares[1] else None

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def encode(self, ink: Tensor, frames: Tensor) -> Tensor:
        return self.encoder(self.encoder.local(ink, frames), frames)

    def beliefs(self, memory: Tensor, frames: Tensor, text: Tensor, spans: Tensor) -> Tensor:
        """Outputs (line, symbol) and their first and last frames (line, symbol, 2) -> log-probabilities of every
        output in each one's place: for the CTC head the mean over those frames, and for the decoder at that step."""
        total = memory.new_zeros(())
        if self.shares[0]:
            every = torch.arange(memory.shape[1], device=memory.device)
            own = ((spans[..., :1] <= every) & (every <= spans[..., 1:])).to(memory.dtype)
            total = self.shares[0] * own @ self.head(memory).log_softmax(2) / own.sum(2, keepdim=True).clamp(min=1)
        if self.decoder:
            logits = self.decoder.taught(memory, frames, text, spans[..., 0])[0]
            total = total + self.shares[1] * logits[:, :-1].log_softmax(2)
        return total
