"""Ways to score patches. Each takes a `Case` and gives float32 (image, row, col), in which higher mattered more."""

from collections.abc import Callable

import numpy as np

from ssaa.case import Case
from ssaa.methods.gates import fast
from ssaa.methods.reading import attention, gradient_attention, rollout, value_weighted
from ssaa.methods.removal import ablation, integrated_gradients

Method = Callable[[Case], np.ndarray]
BY_NAME: dict[str, Method] = {
    method.__name__.replace("_", "-"): method
    for method in (attention, value_weighted, rollout, gradient_attention, integrated_gradients, ablation, fast)
}
