"""`tellframe search`: runs a sweep with Optuna and no network, or exports it for W&B's agents."""

import argparse
import sys
from pathlib import Path

from tellframe.datamodules.errors import TellframeError
from tellframe.engine.configuration import compose, plain
from tellframe.sweeps.ranking import show_ranking
from tellframe.sweeps.sweep_file import read_sweep, shipped


def main() -> None:
    """Run or export the sweep that `sys.argv` names."""
    parser = argparse.ArgumentParser(
        prog="tellframe search",
        description="Search settings on validation. Run the same command again to go on, or in several jobs at once "
        "to share the trials. The test videos stay unopened.",
    )
    parser.add_argument("sweep", help=f"{', '.join(shipped())}, or a file in W&B's sweep format")
    parser.add_argument("settings", nargs="*", metavar="name=value", help="for every trial, as in tellframe train")
    parser.add_argument("--trials", type=int, help="in all, over every worker (default: the grid, or the run_cap)")
    parser.add_argument("--export", type=Path, metavar="FILE", help="train nothing; write a file for `wandb sweep`")
    options = parser.parse_intermixed_args()
    if options.trials is not None and options.trials < 1:
        parser.error("--trials must be at least 1")
    sweep = read_sweep(options.sweep, [s for s in options.settings if not s.startswith("run_dir=")])
    given = [s.partition("=")[2] for s in options.settings if s.startswith(("run_dir=", "runs_dir="))]
    folder = Path(given[-1] if given else f"runs/sweeps/{sweep.name}").expanduser().absolute()

    if options.export:
        plain(compose("train", sweep.settings))  # a mistake shows now, and not in every agent
        sweep.settings.append(f"runs_dir={folder}")
        sweep.file.update({"run_cap": options.trials} if options.trials else {})
        if options.export.exists():
            raise TellframeError(f"{options.export} exists. Delete it, or export to another name.")
        options.export.write_text(sweep.for_agents(), encoding="utf-8")
        print(f"Now run `wandb sweep --project tellframe {options.export}`. The trials will be in {folder}")
        return

    from tellframe.sweeps.optuna_search import Search  # late, so that --help does not wait for Optuna

    failed = Search(sweep, folder, options.trials).run()
    if any(folder.glob("*/metrics.json")):
        show_ranking(folder, sweep.file["metric"]["name"], sweep.file["metric"]["goal"] == "minimize")
    if failed:
        sys.exit(f"error: {failed} of the trials failed. The same command tries them again.")
