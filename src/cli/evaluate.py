"""`tellframe evaluate`."""

from omegaconf import DictConfig

from tellframe.cli.hydra_command import run_with_hydra, typed_options


def task(config: DictConfig) -> None:
    """Evaluate one config."""
    from tellframe.experiments.tasks import evaluate  # late, so that --help and a mistyped option do not wait for torch

    evaluate(config, typed_options())


def main() -> None:
    """Run the command."""
    run_with_hydra("evaluate", task)
