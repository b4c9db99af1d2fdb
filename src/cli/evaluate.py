"""`tellframe evaluate`."""

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from tellframe.cli.hydra_command import run_with_hydra


def typed_options() -> set[str]:
    """The names of the options on the command line."""
    return {override.lstrip("+").partition("=")[0] for override in HydraConfig.get().overrides.task}


def task(config: DictConfig) -> None:
    """Evaluate one config."""
    from tellframe.experiments.tasks import evaluate  # late, so that --help and a mistyped option do not wait for torch

    evaluate(config, typed_options())


def main() -> None:
    """Run the command."""
    run_with_hydra("evaluate", task)
