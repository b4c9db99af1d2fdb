"""The LightningDataModule behind every data set. A data set only has to list its videos."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from torch.utils.data import DataLoader

from tellframe.datamodules.clips.batch import Chunk, ClipBatch
from tellframe.datamodules.clips.data_options import DataOptions
from tellframe.datamodules.clips.forging import Forger, StandIns
from tellframe.datamodules.clips.loaders import loader, rank_of, scoring_order, unchanged
from tellframe.datamodules.clips.maps import annotation_file
from tellframe.datamodules.clips.protocols import evenly_spaced
from tellframe.datamodules.clips.reading import ScoringChunks, SplitVideo, join, spans_to_score
from tellframe.datamodules.clips.rebuilds import Rebuilds
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.clips.sampler import BalancedSampler
from tellframe.datamodules.clips.training_clips import TrainingClips
from tellframe.datamodules.clips.training_rows import TrainingRows, refuse_gaps
from tellframe.datamodules.errors import DatasetError, check_choice
from tellframe.datamodules.faces.entry import StoreEntry
from tellframe.datamodules.faces.pool import fill
from tellframe.datamodules.faces.store import Job, StoredVideo
from tellframe.datamodules.hardware import device_of
from tellframe.datamodules.index import SPLITS, Video, complete_splits, without_later_originals

log = logging.getLogger(__name__)


@dataclass(kw_only=True, eq=False)
class VideoDataModule(DataOptions):
    """Subclasses set `title` and write `list_videos`. configs/data/_base.yaml explains the options.

    Under a Trainer, the detector chooses the options that were not given: the size that its network takes and, once it
    is trained, the preprocessing of its training.
    """

    corpus = ""  # the published videos that its groups are named for, if they are another data set's
    generated = False  # whether the videos are made up, and say nothing about real footage
    # Whether a listed video that was not downloaded gets a row of results. Not where most people fetch only a part.
    rows_for_missing: ClassVar[bool] = True
    full_size = 0  # videos in a whole copy, where the data set's own lists do not show it

    def list_videos(self) -> list[Video]:
        """Every video of the data set, downloaded or not. Where `split` is None, one is chosen by `group`."""
        raise NotImplementedError

    @cached_property
    def listed(self) -> list[Video]:
        """The videos as the data set lists them, downloaded or not."""
        videos = self.list_videos()
        present = sum(video.present for video in videos)
        if not present:
            raise DatasetError(f"No {self.title} videos in {self.root}. Set data.root to the folder that holds them.")
        if present < (whole := max(len(videos), self.full_size)):
            log.warning(f"This is a partial copy of {self.title}: {whole - present} of {whole} videos are missing.")
        corpus = self.corpus or self.title
        return [v if v.dataset else replace(v, dataset=self.title, corpus=v.corpus or corpus) for v in videos]

    @property
    def partial(self) -> bool:
        """Whether some of the data set was not downloaded."""
        return sum(video.present for video in self.listed) < max(len(self.listed), self.full_size)

    @cached_property
    def _asked(self) -> list[Video]:
        return [video for video in self.listed if video.present or self.rows_for_missing]

    @cached_property
    def splits(self) -> dict[str, list[Video]]:
        """The videos of "train", "val" and "test"."""
        videos = without_later_originals(complete_splits(self._asked, self.held_out))
        return {split: [video for video in videos if video.split == split] for split in SPLITS}

    def test_on(self, split: str | None) -> None:
        """Make `split` the one that is tested: "all", or by default the data set's own test list if it has one."""
        check_choice("split", split, (*SPLITS, "all", None))
        if split is None:
            split = "test" if any(video.split == "test" for video in self._asked) else "all"
        self.splits["test"] = self._asked if split == "all" else self.splits[split]

    def _job(self, video: Video, training: bool) -> Job:
        return Job(
            video.footage,
            video.original if "difference" in self.maps or (training and self.paired) else None,
            video.mask if "mask" in self.maps else None,
        )

    def fill_store(self, videos: list[Video], training: bool) -> list[StoredVideo]:
        """The stored faces of each video, after finding those that are missing."""
        done = iter(fill(self.store, [self._job(v, training) for v in videos if v.present], self.workers, self.device))
        missing = StoredVideo(StoreEntry(self.store.folder, "missing", "there is no such file"))
        stored = [next(done) if video.present else missing for video in videos]
        # Telling which of several people is forged takes the original or the mask.
        crowded = [i for i, video in enumerate(videos) if training and video.label and stored[i].entry.track_count > 1]
        jobs = [Job(videos[i].footage, videos[i].original, videos[i].mask) for i in crowded]
        for i, found in zip(crowded, fill(self.store, jobs, self.workers, self.device), strict=True):
            stored[i] = found
        return stored

    @property
    def length(self) -> int:
        """Frames in a training clip."""
        return self.window if self.window > 1 else self.clip_length

    @property
    def _rows(self) -> TrainingRows:
        return TrainingRows(self.recipe, self.length, self.selection, self.paired, self.window)

    def _load(self, split: str) -> list[SplitVideo]:
        training = split == "train"
        videos = [video for video in self.splits[split] if video.present or split == "test"]
        # A run that has trained is not stopped at its test. There, each video's row gives the reason.
        if self.window > 1 and not (split == "test" and "train" in self.sources):
            for dataset in dict.fromkeys(video.dataset for video in videos):
                refuse_gaps([v for v in videos if v.dataset == dataset], self.recipe.frames_covered(self.window))
        sources = []
        for video, stored in zip(videos, self.fill_store(videos, training), strict=True):
            if training:
                spans = self._rows.spans(video, stored)
            else:
                spans = spans_to_score(stored, self.recipe, self.window, self.length)
            annotation = annotation_file(self.annotations, video.name) if self.annotations else None
            sources.append(SplitVideo(video, stored, spans, self.maps, annotation))
        return sources

    def setup(self, stage: str) -> None:
        """Find the faces of the videos that `stage` reads. Test videos are not opened until training is over."""
        if self.trainer and (configure := getattr(self.trainer.lightning_module, "configure_data", None)):
            configure(self)
            self.device = device_of(self.trainer.strategy.root_device.type)
        for split in {"fit": ("train", "val"), "validate": ("val",)}.get(stage, ("test",)):
            if split in self.sources:
                continue
            sources = self._load(split)
            usable = Counter(source.video.label for source in sources if source.spans)
            left_out = Counter(self._rows.why_unused(s) for s in sources if s.video.present and not s.spans)
            reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items())
            summary = f"{usable[0]} real and {usable[1]} fake videos" + (f" (left out: {reasons})" if reasons else "")
            log.info(f"{split}: {summary}")
            if split != "test" and not (usable[0] and (usable[1] or self.self_blend)):
                raise DatasetError(
                    f"The {split} split needs real and fake videos with a face in view for "
                    f"{self.recipe.frames_covered(self.length)} frames, and has {summary}. "
                    "Add videos or shorten the clips; data.self_blend=1 trains from real videos alone."
                )
            if split == "val" and not usable[1]:
                log.info("val: forged copies of the real videos stand in for fakes")
                sources += self._forger(sources).stand_ins(self.window)
            if split != "train" and self.protocol == "frames32":
                sources = [self._thinned(source) for source in sources]
            if split == "train":
                self._check_maps(sources)
                self.clips = self._training_clips(sources)
            self.sources[split] = sources

    def _thinned(self, source: SplitVideo) -> SplitVideo:
        if source.stand_in:  # only a few frames of it are forged
            return source
        return replace(source, spans=evenly_spaced(source.stored, self.recipe, self.window))

    def _forger(self, sources: list[SplitVideo]) -> Forger:
        reals = [source for source in sources if source.spans and not source.video.label]
        return Forger(reals, self.forgeries, Rebuilds(self.store, self.device))

    def _training_clips(self, sources: list[SplitVideo]) -> TrainingClips:
        usable, frame_count = [source for source in sources if source.spans], self.recipe.frames_covered(self.length)
        forger = self._forger(usable) if self.self_blend else None
        return TrainingClips(usable, frame_count, self.frame_step, self.augmenter, forger, self.rebuilt_clips)

    def _check_maps(self, sources: list[SplitVideo]) -> None:
        if not self.maps:
            return
        painted = any(source.annotation and source.annotation.is_file() for source in sources)
        if self.annotations and not painted:
            raise DatasetError(f"No map in {self.annotations} is of a training video. Check data.annotations.")
        if not (painted or self.self_blend or any(s.stored.mask or s.stored.original for s in sources)):
            log.warning("No fake has a map target, so only the labels are learned. data.self_blend would give some.")

    def weight_of(self, dataset: str) -> float:
        """How often training draws from the videos of this `Video.dataset`."""
        return 1.0

    def train_dataloader(self) -> DataLoader:
        """Batches of uint8 clips, real and fake in turn."""
        sources, (rank, ranks) = self.clips.sources, rank_of(self.trainer)
        sampler = BalancedSampler(
            reals=[i for i, source in enumerate(sources) if not source.video.label],
            fakes=[i for i, source in enumerate(sources) if source.video.label],
            with_original=frozenset(i for i, source in enumerate(sources) if self._rows.pairs(source.stored)),
            self_blend=self.self_blend,
            clips=self.clips_per_epoch or len(sources),
            batch_size=self.batch_size,
            seed=self.seed,
            rank=rank,
            world_size=ranks,
            datasets=[source.video.dataset for source in sources],
            weights={source.video.dataset: self.weight_of(source.video.dataset) for source in sources},
        )
        return loader(
            self.clips, self.trainer, self.workers, sampler=sampler, batch_size=self.batch_size, collate_fn=join
        )

    def _scoring_loader(self, split: str) -> DataLoader:
        sources = self.sources[split]
        wanted = scoring_order(sources, *rank_of(self.trainer))
        read: Callable[..., ClipBatch] = SplitVideo.read
        if any(source.stand_in for source in sources):
            read = StandIns(self._forger(sources), self.augmenter.degrade)
        chunks = ScoringChunks(sources, wanted, self.window * self.other_source, read)
        return loader(chunks, self.trainer, self.workers, batch_size=None, collate_fn=unchanged)

    def val_dataloader(self) -> DataLoader:
        """Every chunk of every validation video, in order."""
        return self._scoring_loader("val")

    def test_dataloader(self) -> DataLoader:
        """Every chunk of every test video, in order."""
        return self._scoring_loader("test")

    def predict_dataloader(self) -> DataLoader:
        """This rank's places in the test split. A prediction is made for a whole video."""
        rank, ranks = rank_of(self.trainer)
        return DataLoader(range(rank, len(self.sources["test"]), ranks), batch_size=None)  # type: ignore[arg-type]

    def on_after_batch_transfer(self, batch: ClipBatch | Chunk | int, dataloader_idx: int) -> ClipBatch | Chunk | int:
        """Turns a loader's clips into the detector's input, on its device."""
        if isinstance(batch, int):
            return batch
        return self.recipe.as_input(batch) if isinstance(batch, ClipBatch) else as_input(batch, self.recipe)


def as_input(chunk: Chunk, recipe: Recipe) -> Chunk:
    """A chunk as the detector sees it, with no augmentation."""
    other_source_frames = None if chunk.other_source_frames is None else recipe.view(chunk.other_source_frames / 255)
    return chunk._replace(clip=recipe.as_input(chunk.clip), other_source_frames=other_source_frames)
