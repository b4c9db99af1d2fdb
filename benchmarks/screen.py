"""Video AUC and verdicts of a detector on one half of the sample videos. Faces are stored, so a rerun takes minutes."""

import argparse
import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from platformdirs import user_cache_path

from benchmarks.halves import HALVES, Sample, degraded, half, still
from tellframe.analysis.calibration import QUALITIES, Errors
from tellframe.analysis.metrics import measure_with_intervals
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.video.photo import footage_of
from tellframe.inference import shipped
from tellframe.inference.checkpoint import load_checkpoint, save_checkpoint
from tellframe.inference.scored_video import score_stored
from tellframe.inference.verdict import judge

# Each row's data set, and which of its fakes count. All its reals do.
ROWS: dict[str, tuple[str, Callable[[str], bool]]] = {
    "Deepfakes": ("ffpp", lambda method: method == "Deepfakes"),
    "Other FF++ methods": ("ffpp", lambda method: method != "Deepfakes"),
    "Degraded Deepfakes": ("degraded", lambda _: True),
    "Celeb-DF": ("celebdf", lambda _: True),
    "DFDC": ("dfdc", lambda _: True),
    "Modern": ("modern", lambda _: True),
} | {f"Modern: {kind}": ("modern", kind.__eq__) for kind in ("lipsync", "swap", "talking_head", "generated")}


class Result(NamedTuple):
    """What `detect` says of a sample."""

    sample: Sample
    p_fake: float | None
    verdict: str
    quality: str | None


def _errors(results: list[Result]) -> Errors:
    reals, fakes = ([result.verdict for result in results if result.sample.label == label] for label in (0, 1))
    return Errors(len(reals), reals.count("fake"), len(fakes), len(fakes) - fakes.count("fake"), fakes.count("real"))


def _record(results: list[Result], stills: bool) -> None:
    """Make these the error rates that the shipped detector tells its users. No weight or threshold changes."""
    saved = torch.load(shipped.FILE)
    calibration = saved["tellframe"]["calibration"]
    by_quality = tuple(tuple(_errors([r for r in results if r.quality == quality])) for quality in QUALITIES)
    counts = _errors(results)._asdict() | {"by_quality": by_quality, "measured_on": "benchmark"}
    (calibration["single_frames"] if stills else calibration).update(counts)
    save_checkpoint(saved, shipped.FILE)


def _row(name: str, results: list[Result]) -> str:
    scored = [result for result in results if result.p_fake is not None]
    columns = zip(*((r.p_fake, r.sample.label, r.sample.group) for r in scored), strict=True)
    found = measure_with_intervals(*map(np.array, columns), 0.5)
    auc = "-" if found["auc"] is None else f"{found['auc']:.2f} ({found['auc_low']:.2f}-{found['auc_high']:.2f})"
    counts = Counter((result.sample.label, result.verdict) for result in results)
    verdicts = (" / ".join(str(counts[label, v]) for v in ("real", "inconclusive", "fake")) for label in (0, 1))
    return f"| {name} | {auc} | {' | '.join(verdicts)} |"


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.screen", description=__doc__)
    parser.add_argument("samples", type=Path, help="the folder of sample videos")
    parser.add_argument("--checkpoint", default="shipped")
    parser.add_argument("--half", choices=HALVES, default="look", help="score hold-out for finished detectors only")
    parser.add_argument("--unseen", action="store_true", help="leave out FaceForensics++'s training videos")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write each video's result as JSON")
    parser.add_argument("--stills", action="store_true", help="judge one frame of each video as a photograph")
    parser.add_argument("--record", action="store_true", help="write the errors into the shipped detector")
    given = parser.parse_args()
    if given.record and (given.checkpoint, given.half) != ("shipped", "hold-out"):
        parser.error("--record is for the shipped detector on the hold-out half")

    cache, checkpoint = user_cache_path("tellframe"), load_checkpoint(given.checkpoint, "auto")
    samples = [sample for sample in half(given.samples, given.half) if not (given.unseen and sample.split == "train")]
    samples += [
        degraded(s, cache / "degraded") for s in samples if s.source == "ffpp" and s.method in ("", "Deepfakes")
    ]
    samples = [still(sample, cache / "stills") for sample in samples] if given.stills else samples
    stored = fill(FaceStore(cache / "faces", checkpoint.recipe.faces), [Job(footage_of(s.path)) for s in samples])
    detections = (
        judge(checkpoint, score_stored(checkpoint, s.path, faces)) for s, faces in zip(samples, stored, strict=True)
    )
    results = [
        Result(sample, found.p_fake, found.verdict, found.at_quality and found.at_quality.quality)
        for sample, found in zip(samples, detections, strict=True)
    ]
    if given.record:
        _record(results, given.stills)
    if given.save:
        given.save.write_text(
            json.dumps([r.sample._asdict() | {"p_fake": r.p_fake, "verdict": r.verdict} for r in results], default=str)
        )

    print("| Videos | AUC | Reals called real / inconclusive / fake | Fakes called real / inconclusive / fake |")
    print("|---|---|---|---|")
    for name, (source, counts) in ROWS.items():
        of_source = (result for result in results if result.sample.source == source)
        print(_row(name, [r for r in of_source if not r.sample.label or counts(r.sample.method)]))
    for quality in QUALITIES:
        print(_row(f"Faces of {quality} quality", [result for result in results if result.quality == quality]))
    print(_row("All", results))


if __name__ == "__main__":
    main()
