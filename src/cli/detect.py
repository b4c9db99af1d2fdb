"""`tellframe detect`: a verdict for each video or photograph."""

import argparse
import json
import sys
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from tellframe.analysis.report.wording import printable, threshold_in_words, training_in_words
from tellframe.process import set_up_for_scoring

if TYPE_CHECKING:
    from tellframe.inference.verdict import Detection


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tellframe detect",
        description="Say whether each video or photograph is fake, real or inconclusive, and why.",
        epilog="The exit status is 0 if every video could be read, whatever its verdict, and 1 otherwise.",
    )
    parser.add_argument("videos", nargs="+", metavar="VIDEO_OR_FOLDER", help="local files, or folders to search")
    parser.add_argument(
        "--frames",
        action=argparse.BooleanOptionalAction,
        help="whether a folder of numbered pictures is one video (default: if they look like frames)",
    )
    parser.add_argument(
        "--checkpoint", metavar="FILE", default="shipped", help="your own detector, from `tellframe train`"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object for each video, one to a line")
    parser.add_argument("--report", metavar="DIR", type=Path, help="add a page for each video to DIR/index.html")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="by default the GPU, if any")
    return parser


def _in_words(detection: Detection) -> str:
    score = "" if detection.p_fake is None else f" (p_fake {detection.p_fake:.2f})"
    lines = [f"{detection.video}: {detection.verdict}{score}: {detection.reason}"]
    for face in detection.tracks:
        if detection.medium == "photograph":
            lines.append(f"  face {face.number + 1}: {face.verdict} (p_fake {face.p_fake:.2f})")
            continue
        line = f"  face {face.number + 1}, {face.start_s:.1f} s to {face.end_s:.1f} s: {face.verdict}"
        above = ", ".join(f"{part.start_s:.1f} s to {part.end_s:.1f} s" for part in face.segments)
        lines.append(f"{line} (p_fake {face.p_fake:.2f})" + (f", above the threshold from {above}" if above else ""))
    return "\n".join(map(printable, lines))


def main() -> None:
    """Runs the command."""
    asked = _parser().parse_intermixed_args()
    # These need torch, which --help must not wait for.
    from tellframe.detection import detect_all
    from tellframe.inference.checkpoint import load_checkpoint

    checkpoint = load_checkpoint(asked.checkpoint, asked.device)
    set_up_for_scoring()
    failed, thresholds = False, {}
    with closing(detect_all(asked.videos, checkpoint, asked.report, asked.frames)) as detections:
        for detection in detections:
            failed |= detection.verdict == "error"
            thresholds[detection.medium] = asdict(detection.threshold)
            print(json.dumps(asdict(detection)) if asked.json else _in_words(detection), flush=True)
    if not asked.json:
        print(f"\n{printable(training_in_words(asdict(detection.trained_on)))}")
        for medium, threshold in thresholds.items():
            print(printable(threshold_in_words(threshold, medium)))
    if asked.report:
        print(f"The report is at {asked.report / 'index.html'}", file=sys.stderr)
    if failed:
        sys.exit(1)
