"""Starts a job's DDP ranks where no launcher has.

Lightning would start them by repeating the command line, which in a sweep holds every trial and not this one.
Here each rank is handed the trial's own config, and ends with the trial.
"""

import logging
import multiprocessing
import os
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar, cast

import torch
from omegaconf import DictConfig

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.pool import exit_with_parent
from tellframe.engine.cluster import launched_ranks, meeting_point, rank
from tellframe.engine.trainer import layout
from tellframe.engine.wandb.logger import in_sweep
from tellframe.process import as_command

Job = TypeVar("Job", bound=Callable[..., Any])

# Imported once for all ranks and trials. None of ours: a rank must first learn which checkout `tellframe` is.
PRELOADED = ["lightning", "timm.optim", "kornia", "facenet_pytorch", "torch._dynamo", "hydra", "wandb"]
_LAST_WORDS_S = 10


def _be_rank(job: Callable[..., Any], arguments: tuple[Any, ...], variables: dict[str, str], pipe: Connection) -> None:
    os.environ.clear()
    os.environ.update(variables)
    multiprocessing.set_start_method(None, force=True)  # loader workers start as they do on one device
    exit_with_parent(_LAST_WORDS_S if in_sweep() else 0)  # time to tell a W&B sweep of a pre-emption
    with as_command():
        try:
            pipe.send(job(*arguments))
        except (TellframeError, OSError) as error:
            pipe.send(TellframeError(str(error)))
        except Exception:
            pipe.send(RuntimeError(f"Rank {rank()} failed:\n{traceback.format_exc()}"))
        else:
            if torch.distributed.is_initialized():
                torch.distributed.destroy_process_group()


def _run_ranks(job: Callable[..., Any], arguments: tuple[Any, ...], devices: int, nodes: int) -> Any:
    address, port, node = meeting_point(nodes)
    shared = {"MASTER_ADDR": address, "MASTER_PORT": port, "NODE_RANK": node}
    shared |= {"WORLD_SIZE": devices * nodes, "LOCAL_WORLD_SIZE": devices}
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    processes: dict[Any, multiprocessing.process.BaseProcess] = {}
    results: dict[Any, Any] = {}
    try:
        for local in range(devices):
            ours = shared | {"LOCAL_RANK": local, "RANK": node * devices + local}
            variables = dict(os.environ) | {name: str(value) for name, value in ours.items()}
            reader, writer = context.Pipe(duplex=False)
            process = context.Process(target=_be_rank, args=(job, arguments, variables, writer))
            process.start()
            processes[reader] = process
            writer.close()
        while waiting := [reader for reader in processes if reader not in results]:
            for ready in wait(waiting):
                try:
                    results[ready] = cast(Connection, ready).recv()
                except EOFError:
                    # Not an exception, which submitit would record as the result of a job that SLURM is requeueing.
                    sys.exit("error: a rank was killed. Run the same command to go on from the last epoch.")
            for result in results.values():
                if isinstance(result, Exception):
                    raise result
        return results[next(iter(processes))]
    finally:
        for reader, started in processes.items():
            started.join(_LAST_WORDS_S if reader in results else 0)
            started.kill()  # the others may be stuck waiting for a rank that has failed
            started.join()


def on_every_rank[Job: Callable[..., Any]](job: Job) -> Job:
    """Make a function of a config run on all the devices that its `trainer` names. Returns the first rank's result."""

    @wraps(job)
    def launch(config: DictConfig, *arguments: Any) -> Any:
        devices, nodes, parallel = layout(config)
        if (started := launched_ranks()) is None:
            if parallel:
                return _run_ranks(launch, (config, *arguments), devices, nodes)
            meeting_point(nodes)  # refuses a step of several nodes, which would all train alone
        elif started != devices * nodes:
            raise TellframeError(
                f"The launcher started {started} processes, but trainer.devices is {devices} and trainer.num_nodes "
                f"is {nodes}. Set them to the processes on each node and the number of nodes."
            )
        if rank():
            logging.getLogger("tellframe").setLevel(logging.ERROR)  # the first rank speaks for all
        return job(config, *arguments)

    return cast(Job, launch)
