"""This rank's share of the machine, and which errors are the machine's and not a video's."""

import errno
import os
import re
from concurrent.futures import BrokenExecutor

import torch

from tellframe.datamodules.hardware import check_gpu

_WORKER_GPU_BYTES = 2**30  # a CUDA context and cuBLAS's work space. Flow itself takes a few MB.
_GPU_SHARE = 0.8  # of what is free
# torch and OpenCV report most of these under a general type.
_MACHINE_WORDS = re.compile(r"CUDA|CUBLAS|NVIDIA|allocate memory|Insufficient memory|bad_alloc|start new thread")


def _number(variable: str) -> int:
    return int(os.environ.get(variable) or 0)


def _slurm_cores() -> int:
    """What SLURM gave this task, or 0. Many clusters let a task see more cores than that."""
    on_node, per_task = _number("SLURM_CPUS_ON_NODE"), _number("SLURM_CPUS_PER_TASK")
    if tasks := re.findall(r"(?:^|,)(\d+)", os.environ.get("SLURM_STEP_TASKS_PER_NODE", "")):  # such as "4(x2),3"
        return per_task or on_node // max(map(int, tasks))
    return on_node or per_task  # a batch script that calls no srun has the job's whole part of the node


def available_cores() -> int:
    """This process's share of the cores, under SLURM or where several ranks run on one machine."""
    cores = os.process_cpu_count() or 1
    return max(min(cores, _slurm_cores() or cores) // (_number("LOCAL_WORLD_SIZE") or 1), 1)


def place_workers(wanted: int, device: str) -> tuple[int, str]:
    """How many of the `wanted` workers fit, and on which device. "cuda" means this rank's own GPU."""
    if device == "cpu":
        return wanted, device
    if device == "cuda":  # the store is filled before Lightning has chosen the rank's device, or after
        chosen = torch.cuda.current_device() if torch.cuda.is_initialized() else 0
        local_rank = _number("LOCAL_RANK" if "LOCAL_RANK" in os.environ else "SLURM_LOCALID")
        device = f"cuda:{chosen or local_rank % torch.cuda.device_count()}"
    check_gpu(device)
    fitting = int(_GPU_SHARE * torch.cuda.mem_get_info(device)[0] // _WORKER_GPU_BYTES)
    return (min(wanted, fitting), device) if fitting else (wanted, "cpu")


def is_machine_fault(error: BaseException) -> bool:
    """Whether any video might have met `error`: memory ran out, the GPU failed, or no worker could start."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOMEM, errno.EMFILE, errno.ENFILE)
    kinds = MemoryError, torch.OutOfMemoryError, torch.AcceleratorError, BrokenExecutor
    return isinstance(error, kinds) or bool(_MACHINE_WORDS.search(str(error)))
