"""`tellframe analyze`."""

from omegaconf import DictConfig

from tellframe.cli.evaluate import typed_options
from tellframe.cli.hydra_command import run_with_hydra


def task(config: DictConfig) -> None:
    from tellframe.experiments.entropy.analyze import (
        analyze,  # late, so that --help and a mistyped option do not wait for torch
    )

    analyze(config, typed_options())


def main() -> None:
    run_with_hydra("analyze", task)
