"""`tellframe caricature`: make a fake's artifacts plain to see."""

import argparse
import pickle
from pathlib import Path
from typing import TYPE_CHECKING

from tellframe.datamodules.errors import TellframeError
from tellframe.process import set_up_for_scoring

if TYPE_CHECKING:
    from tellframe.inference.verdict import Detection
    from tellframe.models.magnifier import Magnifier

MAX_ALPHA = 100


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tellframe caricature",
        description="Write a copy of a video in which each face that the detector flags has its motion magnified, "
        "where the detector sees forgery. Timing and sound are kept.",
    )
    add = parser.add_argument
    add("video", type=Path, metavar="VIDEO")
    add("--checkpoint", type=Path, default="shipped", metavar="FILE", help="your own detector, from `tellframe train`")
    add("--out", type=Path, required=True, metavar="FILE", help="the .mp4 file to write")
    add("--alpha", type=float, default=10, help="how many times larger motion becomes (default: 10)")
    add("--side-by-side", action="store_true", help="put the original on the left")
    add("--always", action="store_true", help="distort every face, flagged or not; real ones then look fake too")
    add("--magnifier", type=Path, metavar="FILE", help="a magnifier.pt from `tellframe train experiment=magnifier`")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="for the detector; by default a GPU, if any")
    arguments = parser.parse_args()
    if not 1 <= arguments.alpha <= MAX_ALPHA:
        parser.error(f"--alpha must be from 1 to {MAX_ALPHA}, not {arguments.alpha:g}")
    return arguments


def _load_magnifier(path: Path | None) -> Magnifier:
    from tellframe.models.magnifier import load_magnifier

    try:
        return load_magnifier(path)
    except pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError:
        raise TellframeError(
            f"{path} is not a magnifier that this version can read. `tellframe train experiment=magnifier` writes one."
        ) from None


def _outcome(detection: Detection, flagged: list[int], distorted: list[int], alpha: float) -> str:
    if not (detection.tracks or detection.unscored_tracks):
        return "No face was found, so nothing was distorted."
    if not distorted:
        return "No face was flagged, so nothing was distorted. --always distorts every face."
    if alpha == 1:
        return "Alpha is 1, so nothing was distorted."
    faces = f"face{'s' * (len(distorted) > 1)} {', '.join(str(number + 1) for number in distorted)}"
    warning = " With --always, distortion is no sign of forgery." if distorted != flagged else ""
    return f"Magnified the motion of {faces} at alpha {alpha:g}.{warning}"


def main() -> None:
    """Judge the video, write its caricature, and say which faces were distorted."""
    arguments = _parse()
    from tellframe.explain.caricature import check_not_input, write_caricature
    from tellframe.inference.checkpoint import load_checkpoint
    from tellframe.inference.scored_video import score_videos
    from tellframe.inference.verdict import judge

    video, out, alpha = arguments.video, arguments.out, arguments.alpha
    check_not_input(out, *filter(None, [video, arguments.checkpoint, arguments.magnifier]))
    if out.is_dir() or out.suffix.lower() != ".mp4":
        raise TellframeError(f"--out must name a file that ends in .mp4, not {out}.")
    checkpoint = load_checkpoint(arguments.checkpoint, arguments.device)
    magnifier = _load_magnifier(arguments.magnifier)
    set_up_for_scoring()
    with score_videos(checkpoint, [video]) as scored_videos:
        (scored_video,) = scored_videos
        detection = judge(checkpoint, scored_video)
        if detection.verdict == "error":
            raise TellframeError(f"{video}: {detection.reason}.")
        print(f"{video}: {detection.verdict} ({detection.reason})", flush=True)
        flagged = sorted(track.number for track in detection.tracks if track.verdict == "fake")
        tracks = list(range(scored_video.entry.track_count)) if arguments.always else flagged
        write_caricature(checkpoint, scored_video, out, tracks, alpha, arguments.side_by_side, magnifier=magnifier)
    print(f"{_outcome(detection, flagged, tracks, alpha)}\nWrote {out}")
