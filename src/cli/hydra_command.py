"""Runs a command under Hydra, with short messages for what users get wrong."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException
from submitit.core.utils import UncompletedJobError

from tellframe.datamodules.errors import TellframeError
from tellframe.engine.configuration import explain, for_hydra
from tellframe.engine.idle_options import check_typed
from tellframe.engine.known_options import CONFIGS, refuse_unread
from tellframe.process import as_command


def typed_options() -> set[str]:
    """The names of the options on the command line."""
    return {override.lstrip("+").partition("=")[0] for override in HydraConfig.get().overrides.task}


def for_trials(arguments: Sequence[str]) -> list[str]:
    """In a sweep, a single run_dir is the folder that holds the trials, each in a folder named for its settings."""
    arguments = [re.sub(r"^run_dir=(?!null$|.*,|.*\$\{)", "runs_dir=", argument) for argument in arguments]
    if not any(argument.startswith("runs_dir=") for argument in arguments):
        # Beside another setting, because Hydra's parser takes no flag between two of them.
        place = next((i for i, argument in enumerate(arguments) if re.match(r"[+~\w][^=]*=", argument)), 0)
        arguments.insert(place, "runs_dir=runs/sweeps/${name}")
    return arguments


def run_with_hydra(config_name: str, task: Callable[[DictConfig], Any]) -> None:
    """Run `task` on the config that the command line describes, or on each one of a sweep."""

    @wraps(task)
    def checked(config: DictConfig) -> Any:
        refuse_unread(config, config_name)
        check_typed(config, config_name, typed_options())
        return task(config)

    sweeping = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(sys.argv))
    if sweeping:
        sys.argv[1:] = for_trials(sys.argv[1:])
    elif any(a.startswith("hydra/launcher=") for a in sys.argv) and not any(a.startswith("-") for a in sys.argv):
        sys.exit("error: Hydra uses a launcher only with --multirun. Add -m, even for a single job.")
    sys.argv[1:] = [for_hydra(argument, sweeping) for argument in sys.argv[1:]]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, where it would print them
    job = checked if sweeping else as_command()(checked)  # or Hydra would put a line of its own before our message
    with as_command():
        try:
            hydra.main(f"pkg://{CONFIGS}", config_name)(job)()
        except (HydraException, OmegaConfBaseException) as error:
            raise explain(error, config_name, sys.argv) from None
        except UncompletedJobError as error:
            raise TellframeError(f"A job failed. Put its cause right and run the same command.\n{error}") from None
