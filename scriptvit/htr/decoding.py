"""A reader's outputs -> symbols, each with its frames and the reader's belief in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from scriptvit.alphabet import SPACE
from scriptvit.htr.model import FRAME, MARGIN, Decoder, Reader, as_batch
from scriptvit.model.alignment import place_posteriors

COLUMNS_AT_ONCE, UNSURE, MOST_CHANGES = 8000, 0.8, 8
CONTEXT = 4  # symbols on each side of a change that it is judged with
BLANK = 64  # of 255: a line with no darker ink is bare paper
Path = tuple[np.ndarray, np.ndarray]  # outputs (symbol,), and first and last frames (symbol, 2)


@dataclass(frozen=True, eq=False)
class Decoded:
    outputs: np.ndarray  # (symbol,) each symbol's number in the alphabet, plus 1
    spans: np.ndarray  # (symbol, 2) its first and last frame
    beliefs: np.ndarray  # (symbol, output) probabilities
    cols: int  # of the line's ink

    @property
    def confidence(self) -> np.ndarray:
        return self.beliefs[np.arange(len(self.outputs)), self.outputs]

    @property
    def columns(self) -> np.ndarray:
        """(symbol, 2) where each begins and ends in the ink: half way to its neighbours, and not far into a gap."""
        centres = FRAME * self.spans.mean(1) + 0.5 - MARGIN
        reach = 0.9 * float(np.median(np.diff(centres))) if len(centres) > 1 else 24.0
        halves = np.pad(np.diff(centres) / 2, 1, constant_values=0.7 * reach).clip(max=reach)[: len(centres) + 1]
        return np.stack([centres - halves[:-1], centres + halves[1:]], 1).clip(0, self.cols)


def padded(rows: Sequence[np.ndarray], device: torch.device) -> Tensor:
    return pad_sequence([torch.as_tensor(row, dtype=torch.long) for row in rows], batch_first=True).to(device)


def aligned(logits: Tensor, frames: Tensor, text: Tensor, lengths: Tensor) -> Tensor:
    """(line, symbol): the frame at which the CTC head reads each output of `text`. They rise."""
    places = place_posteriors(logits, text - 1, frames, lengths).nan_to_num().argmax(1)
    steps = torch.arange(text.shape[1], device=text.device)
    return ((places - steps).cummax(1).values + steps).minimum(frames[:, None] - 1)


@torch.no_grad()
def decode(reader: Reader, lines: Sequence[np.ndarray]) -> list[Decoded]:
    """uint8 ink -> what is read. Lines of like width share a batch."""
    order, found = sorted(range(len(lines)), key=lambda n: -lines[n].shape[1]), dict[int, Decoded]()
    while order:
        count = max(1, COLUMNS_AT_ONCE // (lines[order[0]].shape[1] + 2 * MARGIN))
        some, order = order[:count], order[count:]
        found |= zip(some, _decode_batch(reader, [lines[n] for n in some]))
    return [found[n] for n in range(len(lines))]


def _decode_batch(reader: Reader, lines: list[np.ndarray]) -> list[Decoded]:
    ink, frames = as_batch(lines, reader.device)
    memory = reader.encode(ink, frames)
    paths = _attended(reader.decoder, memory, frames) if reader.decoder else []
    if reader.shares[0]:
        logits = reader.head(memory)
        best = [_best_path(path[:count]) for path, count in zip(logits.argmax(2).cpu().numpy(), frames.tolist())]
        rows = zip(memory, logits, frames.tolist(), best, paths)
        paths = [_jointly(reader, m[:count], own[:count], a, b) for m, own, count, a, b in rows] or best
    space = reader.alphabet.index.get(SPACE, -2) + 1
    paths = [_tidied(path, space, line.max() < BLANK) for path, line in zip(paths, lines)]
    text, spans = (padded(column, reader.device) for column in zip(*paths))
    beliefs = reader.beliefs(memory, frames, text, spans).exp().cpu().numpy()
    return [Decoded(*path, own[: len(path[0])], line.shape[1]) for path, own, line in zip(paths, beliefs, lines)]


def _tidied(path: Path, space: int, blank: bool) -> Path:
    """Bare paper says nothing, and running text can hold no space at either end or after another."""
    spaces = path[0] == space
    kept = ~spaces | (~np.append(True, spaces[:-1]) & np.logical_or.accumulate(~spaces[::-1])[::-1])
    return path[0][kept & (not blank)], path[1][kept & (not blank)]


def _best_path(path: np.ndarray) -> Path:
    first = np.flatnonzero(np.diff(path, prepend=-1))
    spans = np.stack([first, np.append(first[1:], len(path)) - 1], 1)
    return path[first][path[first] > 0], spans[path[first] > 0]


def _attended(decoder: Decoder, memory: Tensor, frames: Tensor) -> list[Path]:
    """Every step moves on, so it ends."""
    prepared, state, steps = decoder.prepare(memory, frames), None, []
    last, place = torch.zeros_like(frames)[:, None], torch.full_like(frames, -1)[:, None]
    while (place[:, 0] < frames).any():
        logits, attention, state = decoder(prepared, last, place, state)
        last, place = logits[..., 1:].argmax(2) + 1, attention.argmax(2)
        steps.append(torch.cat([last, place], 1))
    read = [line[line[:, 1] < count] for line, count in zip(torch.stack(steps, 1).cpu().numpy(), frames.tolist())]
    return [(line[:, 0], line[:, [1, 1]]) for line in read]


def _jointly(reader: Reader, memory: Tensor, logits: Tensor, best: Path, attended: Path) -> Path:
    """Start from the CTC head's reading. Try the decoder's in each place where they differ, and the runner-up where
    the head is unsure; keep each change that the two heads together prefer, in the light of the symbols around it."""
    read, other = (np.column_stack(path) for path in (best, attended))  # rows of output, first frame, last frame
    differences = (op for op in Levenshtein.opcodes(best[0].tolist(), attended[0].tolist()) if op.tag != "equal")
    changes = [(op.src_start, op.src_end, other[op.dest_start : op.dest_end]) for op in differences]
    top = logits[best[1][:, 0]].softmax(1).topk(2)
    for n in top.values[:, 0].argsort()[:MOST_CHANGES].tolist():
        if top.values[n, 0] < UNSURE:
            second = int(top.indices[n, 1])
            changes.append((n, n + 1, np.array([[second, *read[n, 1:]]])[: bool(second)]))
    if not changes:
        return best
    stretches = []
    for start, end, new in changes:
        before, after = max(0, start - CONTEXT), end + CONTEXT
        frames = read[before - 1, 2] + 1 if before else 0, read[after, 1] if after < len(read) else len(memory)
        stretches += [
            (np.vstack([read[before:start], own, read[end:after]]), *frames) for own in (read[start:end], new)
        ]
    gains, kept = _likelihoods(reader, memory, logits, stretches).view(-1, 2).diff()[:, 0], list[tuple]()
    for n in gains.argsort(descending=True).tolist():
        if gains[n] > 0 and all(changes[n][1] < start or end < changes[n][0] for start, end, _ in kept):
            kept.append(changes[n])
    for start, end, new in sorted(kept, key=lambda change: -change[0]):
        read = np.vstack([read[:start], new, read[end:]])
    return read[:, 0], _rising(read[:, 1:], len(memory))


def _rising(spans: np.ndarray, frames: int) -> np.ndarray:
    """The two heads may place a symbol a frame apart, and the decoder cannot step back."""
    steps = np.arange(len(spans))[:, None]
    return (np.maximum.accumulate(spans - steps) + steps).clip(0, frames - 1)


def _likelihoods(
    reader: Reader, memory: Tensor, logits: Tensor, stretches: list[tuple[np.ndarray, int, int]]
) -> Tensor:
    """Both heads' weighted log-likelihood of some symbols, as the reading of the frames from a first to an end."""
    assert reader.decoder
    device = memory.device
    lengths, first, end = torch.tensor([(len(own), first, end) for own, first, end in stretches], device=device).T
    frames = end - first
    window = (first[:, None] + torch.arange(int(frames.max()), device=device)).clamp(max=len(memory) - 1)
    outputs = padded([np.pad(own[:, 0], (0, 1)) for own, _, _ in stretches], device)
    places = padded([np.pad(_rising(own[:, 1:] - a, b - a)[:, 0], (0, 1)) for own, a, b in stretches], device)
    ctc = F.ctc_loss(logits.log_softmax(1)[window.T], outputs, frames, lengths, reduction="none")
    said = reader.decoder.taught(memory[window], frames, outputs[:, :-1], places[:, :-1])
    wrong = decoder_losses(*said, outputs, places, frames, lengths, 0).sum(1)
    return -reader.shares[0] * ctc - reader.shares[1] * wrong


def decoder_losses(
    logits: Tensor,
    attention: Tensor,
    outputs: Tensor,
    places: Tensor,
    frames: Tensor,
    lengths: Tensor,
    smoothing: float,
) -> Tensor:
    """(line, step): how wrongly each step names its output and looks at its frame. Step `lengths` is the end."""
    steps = torch.arange(outputs.shape[1], device=outputs.device)
    places = torch.where(steps < lengths[:, None], places, frames[:, None])
    off = (torch.arange(attention.shape[2], device=outputs.device) - places[..., None]).abs()
    looked = (attention * ((off == 0) + 0.3 * (off == 1))).sum(2)
    named = F.cross_entropy(logits.mT, outputs, reduction="none", label_smoothing=smoothing)
    return (named - (looked + 1e-6).log()) * (steps <= lengths[:, None])
