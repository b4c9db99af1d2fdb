"""Reads a sweep in W&B's format, so that one file serves W&B's agents and the offline search."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tellframe.datamodules.errors import TellframeError, check_choice

SHIPPED = Path(__file__).parent
_PROGRAM, _VALUES = ["tellframe", "train"], "${args_no_hyphens}"  # W&B's default, --name=value, is not Hydra's


def check_validation(metric: object) -> None:
    """Refuse to choose settings by a metric that is not of validation."""
    if not str(metric).startswith("val/"):
        raise TellframeError(f"Settings are chosen on validation, and {metric} is not a val/ metric. Try val/merit.")


@dataclass(frozen=True)
class Sweep:
    """A sweep file's content, with the settings that the user added."""

    name: str
    file: dict[str, Any]
    settings: list[str]  # of `tellframe train`, the same in every trial

    def for_agents(self) -> str:
        """A file for `wandb sweep`. Agents only hear of a trial's metric from a run that is online."""
        command = [*_PROGRAM, "wandb.mode=online", *self.settings, _VALUES]
        return yaml.safe_dump(self.file | {"command": command}, sort_keys=False, allow_unicode=True)


def shipped() -> list[str]:
    """The names of the sweeps that come with tellframe."""
    return sorted(file.stem for file in SHIPPED.glob("*.yaml"))


def read_sweep(name: str, settings: list[str]) -> Sweep:
    """`name` is a shipped sweep or a file. `settings` add to those in its command, and win over them."""
    path = SHIPPED / f"{name}.yaml" if name in shipped() else Path(name).expanduser()
    if not path.is_file():
        raise TellframeError(f"There is no sweep {name}. Name a YAML file, or one of: {', '.join(shipped())}.")
    try:
        file = yaml.safe_load(path.read_text(encoding="utf-8"))
        check_validation(file["metric"]["name"])
        check_choice("metric.goal", file["metric"].setdefault("goal", "minimize"), ("maximize", "minimize"))
        check_choice("method", file["method"], ("grid", "random", "bayes"))
        command = [str(part) for part in file["command"]]
        if command[:2] != _PROGRAM or _VALUES not in command or not file["parameters"].items():
            raise ValueError(f"it needs parameters, and a command from `{' '.join(_PROGRAM)}` to {_VALUES}")
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise TellframeError(f"{path} is not a sweep file: {problem}. {SHIPPED / 'zeta.yaml'} is an example.") from None
    for setting in settings:
        if (key := setting.partition("=")[0].lstrip("+")) in (*file["parameters"], "test"):
            raise TellframeError(f"The sweep sets {key} itself. Leave out {setting}.")
    fixed = [part for part in command[2:] if part != _VALUES and not part.startswith("test=")]
    return Sweep(str(file.get("name", path.stem)), file, [*fixed, *settings, "test=false"])
