"""Video AUC and verdicts of a detector on one half of the sample videos. Faces are stored, so a rerun takes minutes."""

import argparse
import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

from benchmarks.halves import HALVES, Sample, degraded, half
from tellframe.analysis.metrics import measure_with_intervals
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.inference.checkpoint import load_checkpoint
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
    given = parser.parse_args()

    cache, checkpoint = user_cache_path("tellframe"), load_checkpoint(given.checkpoint, "auto")
    samples = [sample for sample in half(given.samples, given.half) if not (given.unseen and sample.split == "train")]
    samples += [
        degraded(s, cache / "degraded") for s in samples if s.source == "ffpp" and s.method in ("", "Deepfakes")
    ]
    stored = fill(FaceStore(cache / "faces", checkpoint.recipe.faces), [Job(sample.path) for sample in samples])
    detections = (
        judge(checkpoint, score_stored(checkpoint, s.path, faces)) for s, faces in zip(samples, stored, strict=True)
    )
    results = [Result(s, found.p_fake, found.verdict) for s, found in zip(samples, detections, strict=True)]
    if given.save:
        given.save.write_text(
            json.dumps([r.sample._asdict() | {"p_fake": r.p_fake, "verdict": r.verdict} for r in results], default=str)
        )

    print("| Videos | AUC | Reals called real / inconclusive / fake | Fakes called real / inconclusive / fake |")
    print("|---|---|---|---|")
    for name, (source, counts) in ROWS.items():
        of_source = (result for result in results if result.sample.source == source)
        print(_row(name, [r for r in of_source if not r.sample.label or counts(r.sample.method)]))
    print(_row("All", results))


if __name__ == "__main__":
    main()
