"""The time that each phase takes for one video, as in ADA-FInfer's Table 13."""

from dataclasses import replace
from time import perf_counter

import torch

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.clips.selection import candidates, long_stretches
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.faces.flow import motion
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.resources import available_cores
from tellframe.datamodules.faces.store import Job
from tellframe.experiments.splicing import small_greys
from tellframe.files import scratch_folder
from tellframe.inference.checkpoint import Checkpoint
from tellframe.inference.scored_video import score_stored


def time_phases(checkpoint: Checkpoint, data: VideoDataModule) -> dict[str, float]:
    """Wall-clock seconds a video, from an empty store. Extraction includes flow, which selection then times alone."""
    videos = [video for video in data.splits["test"] if video.present]
    if not videos:
        raise DatasetError(f"This split of {data.title} has no videos to time.")
    frame_count, seconds = (
        checkpoint.recipe.frames_covered(checkpoint.clip_length),
        dict.fromkeys(("selection", "testing"), 0.0),
    )
    with scratch_folder() as folder:
        started = perf_counter()
        found = fill(
            replace(data.store, root=folder), [Job(video.footage) for video in videos], data.workers, data.device
        )
        seconds["extraction"] = perf_counter() - started
        for video, stored in zip(videos, found, strict=True):
            for track in stored.entry.tracks:
                greys = torch.from_numpy(small_greys(track.folder, len(track.frames))[0])
                started = perf_counter()
                motion(greys.to(data.device) / 255).cpu()
                candidates(track, long_stretches(track, frame_count), frame_count, "adaptive", checkpoint.recipe.zeta)
                seconds["selection"] += perf_counter() - started
            started = perf_counter()
            score_stored(checkpoint, video.path, stored)
            seconds["testing"] += perf_counter() - started
    return {f"timing/{phase}_s": total / len(videos) for phase, total in seconds.items()} | {
        "timing/videos": len(videos),
        "timing/mean_frames": sum(stored.entry.frames for stored in found) / len(videos),
        "timing/workers": min(data.workers or available_cores(), len(videos)),
    }
