"""One video in, its face tracks out."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from tellframe.datamodules.faces.continuity import face_change, find_stretches
from tellframe.datamodules.faces.crops import CropWriter
from tellframe.datamodules.faces.entry import StoreEntry, Track, track_folder
from tellframe.datamodules.faces.flow import FLOW_BATCH, FLOW_PX, motion
from tellframe.datamodules.faces.geometry import crop_matrix, smooth
from tellframe.datamodules.faces.lossless import LosslessWriter, packs
from tellframe.datamodules.faces.quality import sharpness
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.stills import follow_stills, holds_crops
from tellframe.datamodules.faces.tracking import FORGET_AFTER, Faces, follow_faces
from tellframe.datamodules.faces.vetting import Vetting
from tellframe.datamodules.faces.whole import whole_frames
from tellframe.datamodules.index import FrameFolder, ImageSequence, Photo, VideoInput
from tellframe.datamodules.video.frame import Frame, affine
from tellframe.datamodules.video.frame_folders import FolderReader
from tellframe.datamodules.video.inputs import open_input
from tellframe.datamodules.video.numbering import count_gaps, frames_in
from tellframe.datamodules.video.perturb import UNPERTURBED, Perturbation

MIN_TRACK_FRAMES = 8  # shorter tracks are mostly false detections

Watch = Callable[[Iterable[Frame]], Iterator[Frame]]  # passes frames on, and notes that work goes on


def measure_crop(crop: np.ndarray) -> tuple[np.ndarray, float]:
    """An RGB crop as flow sees it, and its sharpness."""
    grey = cv2.resize(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), (2 * FLOW_PX,) * 2, interpolation=cv2.INTER_AREA)
    return cv2.resize(grey, (FLOW_PX, FLOW_PX), interpolation=cv2.INTER_AREA), sharpness(grey)


class _TrackWriter:
    """Crops one track frame by frame, and measures the crops on the way."""

    def __init__(self, path: Path, settings: FaceSettings, device: str, folder: FolderReader | None) -> None:
        self.path, self.settings, self.device, self.folder = path, settings, device, folder
        self.crops = LosslessWriter(path, packs(folder.footage)) if folder else CropWriter(path, settings)
        self.columns: dict[str, list] = defaultdict(list, motion=[0.0])
        self.change: list[float] = []
        self.vetting = Vetting()
        self.greys: list[np.ndarray] = []

    def add(self, frame: Frame, points: np.ndarray) -> None:
        size = self.settings.size
        if self.settings.whole_frame:
            matrix = affine(frame.width / size, frame.height / size)
        else:
            matrix = crop_matrix(points, self.settings)
            if self.vetting.wants(len(self.change)):
                self.vetting.check(frame.crop, points)
        crop = frame.crop(matrix, (size, size), cubic=True)
        self.crops.write(crop)
        small, sharp = measure_crop(crop)
        row = {"frames": frame.index, "times_s": frame.time_s, "points": points.astype(np.float32)}
        for name, value in (row | {"matrices": matrix, "sharpness": sharp}).items():
            self.columns[name].append(value)
        self.change.append(face_change(self.greys[-1], small) if self.greys else 0.0)
        self.greys.append(small)
        if len(self.greys) > FLOW_BATCH:
            self._measure_motion()

    def _measure_motion(self) -> None:
        self.columns["motion"] += motion(torch.from_numpy(np.stack(self.greys)).to(self.device) / 255).tolist()
        del self.greys[:-1]

    def finish(self, least_frames: int) -> str:
        """Save the track and return "ok", or delete it and return why: "no_face" or "too_brief"."""
        self.crops.close()
        is_face = self.settings.whole_frame or self.vetting.is_face
        if not is_face or len(self.change) < least_frames:
            shutil.rmtree(self.path)
            return "too_brief" if is_face else "no_face"
        if len(self.greys) > 1:
            self._measure_motion()
        arrays = {name: np.array(values) for name, values in self.columns.items()}
        numbers = arrays["frames"] if self.folder is None else np.array(self.folder.numbers)[arrays["frames"]]
        stretches = find_stretches(numbers, np.array(self.change))
        arrays["motion"][stretches[:, 0]] = 0  # no flow leads into the first frame after a break
        Track(self.path, stretches=stretches, **arrays).save()
        return "ok"


def _smooth_whole_tracks(faces: list[Faces], share: float) -> list[Faces]:
    seen_in = defaultdict(list)
    for index, found in enumerate(faces):
        for number in found:
            seen_in[number].append(index)
    for number, indices in seen_in.items():
        for span in np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1):
            smoothed = smooth(np.stack([faces[index][number] for index in span]), round(share * len(span)))
            for index, points in zip(span, smoothed, strict=True):
                faces[index][number] = points
    return faces


def _are_stills(footage: FrameFolder) -> bool:
    """Whether too few frames follow one another for a face to be followed."""
    numbers = [number for number, _ in frames_in(footage)]
    return len(numbers) < MIN_TRACK_FRAMES or 2 * count_gaps(numbers) > len(numbers)


def extract_faces(
    video: VideoInput,
    folder: Path,
    settings: FaceSettings,
    device: str = "cpu",
    watch: Watch = iter,
    perturb: Perturbation = UNPERTURBED,
) -> StoreEntry:
    """Write the tracks of `video` into `folder`. Raises VideoError if it cannot be read."""
    cropped, stills = isinstance(video, ImageSequence), False
    if isinstance(video, FrameFolder):
        cropped = not settings.whole_frame and holds_crops(video) if video.cropped is None else video.cropped
        video, stills = video._replace(cropped=cropped), _are_stills(video)
    reader = open_input(video)
    frames, pictures = watch(perturb(reader)), reader if isinstance(reader, FolderReader) else None
    tracked: Iterable[tuple[Frame, Faces]]
    if cropped or settings.whole_frame:
        settings, tracked = replace(settings, whole_frame=True), whole_frames(frames, one_shot=cropped or stills)
    elif stills:
        tracked = follow_stills(frames, settings)
    elif settings.smooth_share:
        smoothed = _smooth_whole_tracks([faces for _, faces in follow_faces(frames, settings)], settings.smooth_share)
        tracked = zip(watch(perturb(open_input(video))), smoothed, strict=True)
    else:
        tracked = follow_faces(frames, settings)

    writers: dict[int, _TrackWriter] = {}
    outcomes: dict[int, str] = {}
    least_frames = 1 if isinstance(video, Photo) or stills else MIN_TRACK_FRAMES
    for frame, faces in tracked:
        for number, points in faces.items():
            if number not in writers:
                writers[number] = _TrackWriter(folder / f"open{number}", settings, device, pictures)
            writers[number].add(frame, points)
        for number in [n for n, w in writers.items() if frame.index - w.columns["frames"][-1] > FORGET_AFTER]:
            outcomes[number] = writers.pop(number).finish(least_frames)
    outcomes |= {number: writer.finish(least_frames) for number, writer in writers.items()}
    good = [number for number, outcome in outcomes.items() if outcome == "ok"]
    for place, number in enumerate(good):
        (folder / f"open{number}").rename(track_folder(folder, place))

    if kept := len(good):
        status, reason = "ok", ""
    elif settings.whole_frame:
        status, reason = "too_brief", f"no shot lasts {MIN_TRACK_FRAMES} frames"
    elif "too_brief" in outcomes.values():
        status, reason = "too_brief", f"no face stays in view for {MIN_TRACK_FRAMES} frames"
    else:
        status, reason = "no_face", f"there is no face, or it is too small (under {settings.min_face_px} px)"
        reason += "; for face crops, train and evaluate take data.cropped=true" if pictures else ""
    facts = frame.index + 1, frame.time_s + 1 / reader.fps, frame.width, frame.height
    return StoreEntry(
        folder, status, reason, reader.damage, *facts, kept, count_gaps(pictures.numbers if pictures else ())
    )
