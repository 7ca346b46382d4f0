"""Methods that take ink away before the encoder, through Captum, which is imported only when one of them runs."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ssaa.case import VARIANTS_AT_ONCE, Case, Gated
from ssaa.methods.targets import FADED, gradient, target

Measure = Callable[[Tensor], Tensor]
STEPS, CLOSE_ENOUGH = (24, 96, 384), 0.02


def integrated_gradients(case: Case) -> np.ndarray:
    """The target's gradient for each patch, summed as all the ink fades in from bare paper. Signed.

    It takes more steps until the scores sum to the target's change within 2%.
    """
    return integrate(case, target(case, "integrated-gradients"), max(1, 2048 // len(case.style.memory)))


def ablation(case: Case) -> np.ndarray:
    """How far the target falls when one inked patch's ink is removed."""
    return ablate(case, target(case, "ablation"), case.inked)


def integrate(case: Gated, measure: Measure, at_once: int) -> np.ndarray:
    from captum.attr import IntegratedGradients

    def forward(gates: Tensor) -> Tensor:
        return measure(case.redraw(case.gated(gates)))

    whole = case.ink.new_ones(1, *case.inked.shape)
    with torch.no_grad():
        change = float(forward(whole) - forward(FADED * whole))
    integrator = IntegratedGradients(forward)
    integrator.gradient_func = _gradients
    for steps in STEPS:
        scores = integrator.attribute(whole, FADED * whole, n_steps=steps, internal_batch_size=at_once)[0]
        if abs(float(scores.sum()) - change) <= CLOSE_ENOUGH * abs(change):
            break
    return scores.detach().cpu().float().numpy()


def _gradients(forward_fn: torch.nn.Module, inputs: tuple[Tensor], **_: object) -> tuple[Tensor]:
    with torch.enable_grad():
        return (gradient(forward_fn(inputs[0]), inputs[0], "the references' ink"),)


def ablate(case: Gated, measure: Measure, tried: np.ndarray) -> np.ndarray:
    from captum.attr import FeatureAblation

    inked = torch.from_numpy(tried).to(case.ink.device)

    def forward(kept: Tensor) -> Tensor:
        gates = kept.new_ones(len(kept), *inked.shape)
        gates[:, inked] = kept
        return measure(case.rewrite(case.gated(gates)))

    scores = np.zeros(inked.shape, np.float32)
    whole = case.ink.new_ones(1, int(inked.sum()))
    scores[tried] = FeatureAblation(forward).attribute(whole, perturbations_per_eval=VARIANTS_AT_ONCE)[0].cpu()
    return scores
