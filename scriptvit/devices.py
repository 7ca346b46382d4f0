"""Where a model runs."""

import torch

from scriptvit.errors import InputError


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device or, with no name, the first that exists of CUDA, MPS and the CPU."""
    counts = {"cuda": torch.cuda.device_count, "mps": lambda: int(torch.backends.mps.is_available()), "cpu": lambda: 1}
    if name is None:
        return torch.device(next(kind for kind, count in counts.items() if count()))
    kind, _, number = str(name).partition(":")
    if kind not in counts or not (number or "0").isdecimal() or int(number or 0) >= counts[kind]():
        present = " or ".join(kind for kind, count in counts.items() if count())
        raise InputError(f"There is no device {str(name)!r} on this machine: use {present}.")
    return torch.device(name)


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    """Run a block in bfloat16 where that is fast, and in float32 elsewhere."""
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_fast_bf16(device), cache_enabled=False)
