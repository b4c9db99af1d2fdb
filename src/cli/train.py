"""`tellframe train`."""

from omegaconf import DictConfig

from tellframe.cli.hydra_command import run_with_hydra, typed_options


def task(config: DictConfig) -> float | None:
    """Returns the monitored validation metric, for a sweeper to optimise."""
    # Late, so that --help and a mistyped option do not wait for torch.
    from tellframe.engine.fine_tuning import start_from
    from tellframe.engine.training import train

    start_from(config, typed_options())
    return train(config).get(config.monitor.metric)


def main() -> None:
    """Run the command."""
    run_with_hydra("train", task)
