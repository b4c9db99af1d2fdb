"""What launched this process: a user, torchrun or srun."""

import os

from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)

from tellframe.datamodules.errors import TellframeError


def _srun(count: str) -> int:
    """Lightning goes by the job's task count, which is also set in a batch script that calls no srun."""
    return int(os.environ.get(f"SLURM_STEP_NUM_{count}", 1))


def launched_ranks() -> int | None:
    """How many ranks a launcher has started, or None if starting them is left to us."""
    if "LOCAL_RANK" in os.environ:
        return int(os.environ.get("WORLD_SIZE", 1))
    return _srun("TASKS") if _srun("TASKS") > _srun("NODES") else None


def _slurm() -> SLURMEnvironment:
    try:
        # Lightning's requeue saves in the middle of an epoch, from where it cannot repeat the order of the clips.
        return SLURMEnvironment(auto_requeue=False)
    except RuntimeError:
        raise TellframeError("Give srun --ntasks-per-node in place of --ntasks.") from None


def environment() -> ClusterEnvironment:
    """How Lightning learns this process's rank: from torchrun, from srun, or from the variables that we set."""
    if TorchElasticEnvironment.detect():
        return TorchElasticEnvironment()
    return _slurm() if launched_ranks() and "LOCAL_RANK" not in os.environ else LightningEnvironment()


def rank() -> int:
    """This process's global rank, known before there is a Trainer."""
    return int(os.environ.get("RANK", os.environ.get("SLURM_PROCID", 0))) if launched_ranks() else 0


def meeting_point(nodes: int) -> tuple[str, int, int]:
    """The first node's address and port, and this node's number."""
    if _srun("NODES") not in (1, nodes):
        raise TellframeError(f"srun started {_srun('NODES')} nodes. Set trainer.num_nodes={_srun('NODES')}.")
    if nodes == 1:
        return "127.0.0.1", LightningEnvironment().main_port, 0
    if _srun("NODES") == 1 and not {"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"} <= os.environ.keys():
        raise TellframeError(
            f"trainer.num_nodes={nodes} needs the command to run on each node: start it with srun or torchrun, "
            "or set MASTER_ADDR, MASTER_PORT and NODE_RANK."
        )
    cluster = _slurm() if _srun("NODES") > 1 else LightningEnvironment()
    return cluster.main_address, cluster.main_port, cluster.node_rank()
