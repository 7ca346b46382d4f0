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
from scriptvit.train.alignment import place_posteriors

COLUMNS_AT_ONCE, UNSURE, MOST_CHANGES = 8000, 0.8, 8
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
    the head is unsure; keep each change that the two heads together prefer."""
    assert reader.decoder
    text, other = best[0].tolist(), attended[0].tolist()
    changes = [
        (op.src_start, op.src_end, other[op.dest_start : op.dest_end])
        for op in Levenshtein.opcodes(text, other)
        if op.tag != "equal"
    ]
    top = logits[best[1][:, 0]].softmax(1).topk(2)
    for n in top.values[:, 0].argsort()[:MOST_CHANGES].tolist():
        if top.values[n, 0] < UNSURE:
            changes.append((n, n + 1, [second] if (second := int(top.indices[n, 1])) else []))
    if not changes:
        return best

    def scored(texts: list[list[int]]) -> tuple[Tensor, Tensor]:
        assert reader.decoder
        outputs = padded([np.array([*own, 0]) for own in texts], memory.device)
        lengths, frames = (
            torch.tensor(n, device=memory.device) for n in ([*map(len, texts)], [len(memory)] * len(texts))
        )
        every = logits.expand(len(texts), -1, -1)
        places = aligned(every, frames, outputs, lengths)
        ctc = F.ctc_loss(every.log_softmax(2).transpose(0, 1), outputs, frames, lengths, reduction="none")
        said, attention = reader.decoder.taught(
            memory.expand(len(texts), -1, -1), frames, outputs[:, :-1], places[:, :-1]
        )
        wrong = decoder_losses(said, attention, outputs, places, frames, lengths, 0).sum(1)
        return -reader.shares[0] * ctc - reader.shares[1] * wrong, places

    scores = scored([text, *(text[:start] + new + text[end:] for start, end, new in changes)])[0].tolist()
    kept: list[tuple[int, int, list[int]]] = []
    for score, (start, end, new) in sorted(zip(scores[1:], changes), reverse=True):
        if score > scores[0] and all(end < first or last < start for first, last, _ in kept):
            kept.append((start, end, new))
    for start, end, new in sorted(kept, reverse=True):
        text[start:end] = new
    if not kept:
        return best
    return np.array(text, int), scored([text])[1][0, : len(text), None].repeat(1, 2).cpu().numpy()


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
