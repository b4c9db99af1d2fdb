"""`tellframe rank`."""

import argparse
from pathlib import Path

from tellframe.sweeps.ranking import show_ranking


def main() -> None:
    """Print the trials below a folder, best first."""
    parser = argparse.ArgumentParser(prog="tellframe rank", description="Rank a sweep's trials on validation.")
    parser.add_argument("folder", type=Path, help="holds the trials' run folders, at any depth")
    parser.add_argument("--metric", help="a val/ key of metrics.json (default: the one that chose the checkpoints)")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write it here, or beside a table that differs")
    options = parser.parse_args()
    show_ranking(options.folder.expanduser(), options.metric, csv=options.csv)
