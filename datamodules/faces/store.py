"""The face store: a folder of entries, each named for its video's content and built at most once."""

import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.faces.aligned import crop_along
from tellframe.datamodules.faces.entry import STORE_FORMAT, StoreEntry, track_folder
from tellframe.datamodules.faces.extract import Watch, extract_faces
from tellframe.datamodules.faces.keys import WorkLeft, content_key, short_hash
from tellframe.datamodules.faces.keys import sha256 as sha256
from tellframe.datamodules.faces.seal import has_seal, is_intact, seal
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.upgrade import aligned_crops_hold, entry_holds
from tellframe.datamodules.index import VideoInput
from tellframe.datamodules.video.inputs import as_footage, open_along
from tellframe.datamodules.video.perturb import UNPERTURBED, Perturbation
from tellframe.files import scratch_folder


class Job(NamedTuple):
    """A video to store, with the videos to crop along its tracks."""

    video: VideoInput
    original: Path | None = None
    mask: Path | None = None


class AlignedCrops(NamedTuple):
    """Crops of a second video, cut along the tracks of an entry."""

    folder: Path
    rows: list[int]  # for each track, how many of its rows are covered

    def crops(self, track: int) -> Path:
        """The folder to give to `read_crops`."""
        return track_folder(self.folder, track)


class StoredVideo(NamedTuple):
    """The result of a `Job`. `original` and `mask` are None if they were not asked for, or there is no track."""

    entry: StoreEntry
    original: AlignedCrops | None = None
    mask: AlignedCrops | None = None


@dataclass(frozen=True)
class FaceStore:
    """The entries below `root` that are made with these settings. Any number of processes may share it."""

    root: Path
    settings: FaceSettings
    perturb: Perturbation = UNPERTURBED

    @cached_property
    def folder(self) -> Path:
        """Named for every setting that changes the crops."""
        values = {name: float(value) for name, value in asdict(self.settings).items() if name != "whole_frame"}
        name = f"v{STORE_FORMAT}-{self.settings.size}px-{short_hash(values)[:12]}"
        name += "-whole" if self.settings.whole_frame else ""
        return self.root / (f"{name}-{self.perturb.kind}{self.perturb.level}" if self.perturb.kind else name)

    def find(self, job: Job) -> StoredVideo | None:
        """What is stored for `job`, or None if any work is left. Reads no video."""
        try:
            return self._get(job, build=False)
        except WorkLeft:
            return None

    def add(self, job: Job, device: str = "cpu", watch: Watch = iter) -> StoredVideo:
        """Do whatever work is left for `job`."""
        return self._get(job, True, device, watch)

    def _get(self, job: Job, build: bool, device: str = "cpu", watch: Watch = iter) -> StoredVideo:
        def extract(folder: Path) -> None:
            for along_old_tracks in (self.folder / key[:2]).glob(f"{key}-*/"):
                shutil.rmtree(along_old_tracks)
            try:
                extract_faces(job.video, folder, self.settings, device, watch, self.perturb).save()
            except VideoError as error:
                StoreEntry(folder, error.status, error.reason).save()

        def aligned(video: Path | None, is_mask: bool) -> AlignedCrops | None:
            def crop(folder: Path) -> None:
                assert video
                try:
                    reader = open_along(video, job.video, damaged=bool(entry.damage))
                    frames = reader if is_mask else self.perturb(reader)
                    rows = crop_along(watch(frames), entry, folder, self.settings, is_mask)
                except VideoError:
                    rows = [0] * entry.track_count
                (folder / "rows.json").write_text(json.dumps(rows))

            if video is None or entry.status != "ok":
                return None
            try:
                name = f"{key}-{'mask' if is_mask else 'original'}-{self.key(as_footage(video), build)}"
            except VideoError:
                return None
            folder = self._folder_of(name, crop if build else None, lambda old: aligned_crops_hold(old, video))
            return AlignedCrops(folder, json.loads((folder / "rows.json").read_text()))

        try:
            key = self.key(job.video, build)
        except VideoError as error:
            return StoredVideo(StoreEntry(self.folder, error.status, error.reason))
        folder = self._folder_of(
            key, extract if build else None, lambda old: entry_holds(old, job.video, self.settings)
        )
        entry = StoreEntry.load(folder)
        return StoredVideo(entry, aligned(job.original, False), aligned(job.mask, True))

    def key(self, video: VideoInput, build: bool) -> str:
        """The hash of a video's content. Without `build`, no video is read for it."""
        return content_key(video, self.root / "hashes", build)

    def _folder_of(self, name: str, write: Callable[[Path], None] | None, holds: Callable[[Path], bool]) -> Path:
        """A whole folder. It appears by a rename, so a kill or a full disk never leaves half of one.

        One that is damaged is written again, as is one without a seal unless it still `holds`.
        """
        folder = self.folder / name[:2] / name
        if is_intact(folder):
            return folder
        if write is None:
            raise WorkLeft
        if folder.is_dir() and not has_seal(folder) and holds(folder):
            with suppress(OSError):  # a store that is read-only can still be used
                seal(folder)
            return folder
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not is_intact(folder):
                with scratch_folder(self.folder) as draft:
                    write(draft)
                    seal(draft)
                    shutil.rmtree(folder, ignore_errors=True)
                    draft.rename(folder)
        return folder
