"""The adaptive attack of ADA-FInfer's section 5.3, as a test of a detector's robustness."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from tellframe.analysis.metrics import measure_with_intervals, paired_test
from tellframe.analysis.tables import markdown
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.store import Job
from tellframe.datamodules.index import Video
from tellframe.experiments.splicing import WAYS, Splicer
from tellframe.inference.checkpoint import Checkpoint

_PLACES = 16  # evenly spaced starts that the attacker tries, besides the random one
_GUESSES = 4  # where a selection draws its clip, the attacker averages over this many draws, none of them ours


class Outcome(NamedTuple):
    """A row of attack.csv: one video's logit under one selection and one placing of the forged frames."""

    video: str
    label: int
    group: str
    selection: str
    condition: str  # whole, random_<budget> or lowest_<budget>
    first_forged_frame: int | None
    logit: float | None


def _expected(logits: list[float | None]) -> float:
    """What the attacker expects. A video that gets no score has passed."""
    return float(np.mean([-np.inf if logit is None else logit for logit in logits[1:] or logits]))


def attack_video(splicer: Splicer, video: Video, budgets: Sequence[int], seed: int) -> Iterator[Outcome]:
    """Score the whole video and, for a fake, a random and the most harmless placing of each budget of frames."""
    who, frames = (video.name, video.label, video.group), splicer.frames
    for way, logits in splicer.logits(frames).items():
        yield Outcome(*who, way, "whole", None, logits[0])
    for budget in budgets if video.label else ():
        last = max(frames.start, frames.stop - budget)
        rng = np.random.default_rng([seed, budget, *video.name.encode(errors="replace")])
        chance = int(rng.integers(frames.start, last + 1))
        starts = sorted({chance, *np.linspace(frames.start, last, _PLACES).round().astype(int).tolist()})
        tried = {start: splicer.logits(range(start, start + budget), _GUESSES) for start in starts}
        for way in WAYS:
            lowest = starts[int(np.argmin([_expected(tried[start][way]) for start in starts]))]
            for placement, start in (("random", chance), ("lowest", lowest)):
                yield Outcome(*who, way, f"{placement}_{budget}", start, tried[start][way][0])


def summarise(outcomes: list[Outcome]) -> dict[str, Any]:
    """The video AUC of each condition's fakes against the untouched reals. An unscored video ranks lowest."""
    floor = min((outcome.logit for outcome in outcomes if outcome.logit is not None), default=0) - 1
    results: dict[str, Any] = {}
    for condition in dict.fromkeys(outcome.condition for outcome in outcomes):
        scores = {}
        for way in WAYS:
            rows = [o for o in outcomes if o.selection == way and (o.condition == condition or not o.label)]
            scores[way] = np.array([floor if row.logit is None else row.logit for row in rows])
            labels, groups = np.array([row.label for row in rows]), [row.group for row in rows]
            measured = measure_with_intervals(scores[way], labels, groups, 0)
            key = f"attack/{condition}/{way}"
            results |= {f"{key}_{name}": value for name, value in measured.items() if name.startswith("auc")}
            results[f"{key}_unscored"] = sum(row.logit is None for row in rows)
            if way != "sliding":
                gap = paired_test([scores["sliding"], scores[way]], labels, groups, [0, 0])["auc"]
                ends = {"": "difference", "_low": "low", "_high": "high"}
                results |= {f"{key}_minus_sliding{end}": gap[name] for end, name in ends.items()}
    return results | {"attack/videos": len(labels), "attack/fake_videos": int(labels.sum())}


@torch.inference_mode()
def attack(checkpoint: Checkpoint, data: VideoDataModule, budgets: Sequence[int], seed: int) -> list[Outcome]:
    """Attacks each fake of the test split that has an original, and scores each real."""
    videos = [v for v in data.splits["test"] if v.present and (not v.label or (v.original and not v.segments))]
    found = fill(data.store, [Job(video.footage, video.original) for video in videos], data.workers, data.device)
    usable = [
        (video, stored)
        for video, stored in zip(videos, found, strict=True)
        if stored.entry.status == "ok" and (not video.label or (stored.original and any(stored.original.rows)))
    ]
    if len({video.label for video, _ in usable}) < 2:
        raise TellframeError(
            f"The attack needs real videos, and whole fakes whose originals are at hand. This part of {data.title} "
            "lacks one or the other. FaceForensics++ has both."
        )
    return [
        outcome
        for video, stored in tqdm(usable, "Attacking", unit="video", delay=1)
        for outcome in attack_video(Splicer(checkpoint, stored), video, sorted(set(budgets)), seed)
    ]


def show_attack(results: dict[str, Any]) -> None:
    """Print the AUC of each condition under each selection."""
    conditions = [key.split("/")[1] for key in results if key.endswith("/sliding_auc")]
    rows = [[name, *(f"{results[f'attack/{name}/{way}_auc']:.3f}" for way in WAYS)] for name in conditions]
    print(f"Video AUC on {results['attack/videos']} videos, {results['attack/fake_videos']} of them attacked:")
    print(markdown([["Forged frames", *WAYS], *([row[0].replace("_", " "), *row[1:]] for row in rows)]), end="")
