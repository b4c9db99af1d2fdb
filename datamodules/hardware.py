"""Fast paths that depend on the machine. Only the functions that need torch import it: `--help` must not wait."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def device_of(accelerator: str = "auto") -> str:
    """Where work runs: "cuda" if there is a GPU and `accelerator` is not "cpu", else "cpu"."""
    import torch

    return "cuda" if accelerator != "cpu" and torch.cuda.is_available() else "cpu"


def fastest_precision(accelerator: str) -> str:
    """bfloat16 where the hardware has it. Elsewhere it is emulated, and slower than full precision."""
    import torch

    if device_of(accelerator) == "cuda":
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "32-true"
    return "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"


def reuse_freed_memory() -> None:
    """glibc returns each large array to the kernel, and the next one then faults all its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_MAX, 0)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
