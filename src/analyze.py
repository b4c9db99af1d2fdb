"""`tellframe analyze`."""

from omegaconf import DictConfig

from tellframe.configuration import run_with_hydra
from tellframe.evaluate import typed_options


def task(config: DictConfig) -> None:
    from tellframe.interpretation import analyze  # late, so that --help and a mistyped option do not wait for torch

    analyze(config, typed_options())


def main() -> None:
    run_with_hydra("analyze", task)


if __name__ == "__main__":
    main()
