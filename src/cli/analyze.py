"""`tellframe analyze`."""

from omegaconf import DictConfig

from tellframe.cli.hydra_command import run_with_hydra, typed_options


def task(config: DictConfig) -> None:
    """Measure the data set, and write the findings and figures to the run's folder."""
    from tellframe.experiments.entropy.analyze import (
        analyze,  # late, so that --help and a mistyped option do not wait for torch
    )

    analyze(config, typed_options())


def main() -> None:
    """Takes Hydra overrides of configs/analyze.yaml."""
    run_with_hydra("analyze", task)
