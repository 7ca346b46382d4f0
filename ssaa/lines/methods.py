"""Ways to score a line's patches. The target is the chosen symbol's log-probability over its frames."""

from collections.abc import Callable

import numpy as np
import torch

from ssaa.case import VARIANTS_AT_ONCE
from ssaa.lines.case import LineCase
from ssaa.methods.removal import ablate, integrate
from ssaa.methods.targets import gradient as gradient_of

FADINGS = (0.1, 0.25, 0.5)  # chosen on lines composed from examples kept aside
NEARBY = 16  # frames on each side of a symbol in which `ablation` removes patches


@torch.enable_grad()
def gradient(case: LineCase) -> np.ndarray:
    """How fast the target falls as each patch's ink fades. Signed.

    It is taken on a faded line, because at full strength a sure reader's probability hardly moves.
    """
    gates = (case.ink.new_tensor(FADINGS).view(-1, 1, 1, 1) * case.ink.new_ones(case.inked.shape)).requires_grad_()
    return gradient_of(case.target(case.redraw(case.gated(gates))), gates, "its ink").mean(0).cpu().numpy()


def integrated_gradients(case: LineCase) -> np.ndarray:
    return integrate(case, case.target, VARIANTS_AT_ONCE)


def ablation(case: LineCase) -> np.ndarray:
    frames, spans = np.arange(case.inked.shape[2]), case.read.spans[case.chosen]
    near = ((spans[:, :1] - NEARBY <= frames) & (frames <= spans[:, 1:] + NEARBY)).any(0)
    return ablate(case, case.target, tried) if (tried := case.inked & near).any() else np.zeros(tried.shape, np.float32)


BY_NAME: dict[str, Callable[[LineCase], np.ndarray]] = {
    method.__name__.replace("_", "-"): method
    for method in (gradient, LineCase.attention, integrated_gradients, ablation)
}
