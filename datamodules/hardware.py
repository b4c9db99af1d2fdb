"""Fast paths that depend on the machine. Only the functions that need torch import it: `--help` must not wait."""

import ctypes
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tellframe.datamodules.errors import TellframeError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def device_of(accelerator: str = "auto") -> str:
    """Where work runs: "cuda" if there is a GPU and `accelerator` is not "cpu", else "cpu"."""
    import torch

    return "cuda" if accelerator != "cpu" and torch.cuda.is_available() else "cpu"


def check_gpu(device: str) -> None:
    """Refuse a card that this build of torch has no kernels for. torch would fail later, in words that name neither."""
    import torch

    if not device.startswith("cuda") or not (
        builds := re.findall(r"(sm|compute)_(\d+)", str(torch.cuda.get_arch_list()))
    ):
        return
    major, minor = torch.cuda.get_device_capability(device)
    # Machine code serves later cards of its own generation, and PTX serves all later cards.
    if not any(
        int(made) <= 10 * major + minor and (kind == "compute" or int(made) // 10 == major) for kind, made in builds
    ):
        raise TellframeError(
            f"torch {torch.__version__} does not support this {torch.cuda.get_device_name(device)}, of compute "
            f"capability {major}.{minor}: it was built for {', '.join(torch.cuda.get_arch_list())}. Install a build "
            "for the card (pytorch.org/get-started), or use the CPU by setting CUDA_VISIBLE_DEVICES to nothing."
        )


@contextmanager
def full_precision(device_type: str) -> Iterator[None]:
    """No autocast and no TF32, which keeps ten bits, so that a result does not depend on the machine."""
    import torch

    cudnn: Any = torch.backends.cudnn
    backends = torch.backends.cuda.matmul, cudnn.conv, cudnn.rnn
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        with torch.autocast(device_type, enabled=False):
            yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


def fastest_precision(accelerator: str) -> str:
    """bfloat16 where the hardware has it. An older GPU is fast in float16, and an older CPU in neither."""
    import torch

    if device_of(accelerator) == "cuda":
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    return "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"


def reuse_freed_memory() -> None:
    """glibc returns each large array to the kernel, and the next one then faults all its pages in again."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_MAX, 0)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
