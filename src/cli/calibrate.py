"""`tellframe calibrate`."""

import argparse
import logging
from pathlib import Path

from tellframe.analysis.tables import markdown
from tellframe.datamodules.errors import TellframeError
from tellframe.process import set_up_for_scoring

log = logging.getLogger(__name__)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tellframe calibrate",
        description="Fit a detector's calibration and thresholds on your labelled videos, and write a new checkpoint.",
        epilog="example: tellframe calibrate shipped data=folder data.root=DIR --out mine.ckpt",
    )
    add = parser.add_argument
    add("checkpoint", metavar="CHECKPOINT", help="a checkpoint, a run's folder, or `shipped`; it is not changed")
    add("settings", nargs="+", metavar="SETTING", help="the videos, as for evaluate: data.*, split and max_videos")
    add("--out", type=Path, required=True, metavar="FILE.ckpt", help="written here, or beside a file that differs")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="by default the GPU, if any")
    return parser.parse_intermixed_args()


def main() -> None:
    """Write the checkpoint, and print the errors of the old thresholds and the new."""
    asked = _parse()
    if asked.out.suffix != ".ckpt":
        raise TellframeError(f"--out must end in .ckpt, and is {asked.out}.")
    # These need torch, which --help must not wait for.
    from tellframe.analysis.error_rates import describe_threshold
    from tellframe.experiments.calibrating import recalibrate
    from tellframe.inference.checkpoint import load_checkpoint

    checkpoint = load_checkpoint(asked.checkpoint.removeprefix("checkpoint="), asked.device)
    set_up_for_scoring()
    file, before, after = recalibrate(checkpoint, asked.settings, asked.out.expanduser())
    rows = [["Thresholds", "Reals called fake", "Fakes called real", "Fakes not called fake"]]
    for name, found in (("Old", describe_threshold(before)), ("New", describe_threshold(after))):
        rates = (found.false_alarms, found.cleared_fakes, found.misses)
        rows.append([name, *(f"{rate.errors} of {rate.videos}" for rate in rates)])
    print(markdown(rows), "The new ones were chosen on these videos, which flatters them.", sep="\n")
    if not describe_threshold(after).beats_chance:
        log.warning("On these videos it does not beat chance, so it will give no verdict. Fine-tune it with init_from.")
    print(f"The checkpoint is {file}")
