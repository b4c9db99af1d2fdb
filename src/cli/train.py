"""`tellframe train`."""

from omegaconf import DictConfig

from tellframe.cli.hydra_command import run_with_hydra


def task(config: DictConfig) -> float | None:
    """Returns the monitored validation metric, for a sweeper to optimise."""
    from tellframe.engine.training import train  # late, so that --help and a mistyped option do not wait for torch

    return train(config).get(config.monitor.metric)


def main() -> None:
    """Run the command."""
    run_with_hydra("train", task)
