"""`tellframe audit`: checks a data set before any training. It decodes no video and stores no face."""

import json
import sys
from pathlib import Path

from omegaconf import DictConfig

from tellframe.cli.hydra_command import run_with_hydra
from tellframe.datamodules.errors import TellframeError
from tellframe.engine.configuration import build
from tellframe.keeping import save_results


def task(config: DictConfig) -> None:
    """Print the audit, and save its full lists if `run_dir` is set."""
    from tellframe.experiments.audit import audit, report  # late, so that --help does not wait for torch

    if config.max_headers is not None and not (isinstance(config.max_headers, int) and config.max_headers > 0):
        raise TellframeError(f"max_headers must be a whole number above 0, or null, not {config.max_headers!r}.")
    results = audit(build(config, "data"), config.max_headers)
    print(report(results))
    if config.run_dir:
        stem, text = Path(str(config.run_dir)).expanduser() / "audit", json.dumps(results, indent=2) + "\n"
        saved = save_results(stem, lambda draft: draft.with_suffix(".json").write_text(text))
        print(f"The full lists are in {saved}.json")
    if config.strict and results["found"]:
        sys.exit(1)


def main() -> None:
    """With `strict=true`, ends with status 1 if anything is found."""
    run_with_hydra("audit", task)
