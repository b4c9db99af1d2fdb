"""Fast paths that depend on the machine."""

import torch


def uses_cuda(accelerator: str) -> bool:
    return accelerator != "cpu" and torch.cuda.is_available()


def device_of(accelerator: str) -> str:
    return "cuda" if uses_cuda(accelerator) else "cpu"


def fastest_precision(accelerator: str) -> str:
    """bfloat16 where the hardware has it. Elsewhere it is emulated, and slower than full precision."""
    if uses_cuda(accelerator):
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "32-true"
    return "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"
