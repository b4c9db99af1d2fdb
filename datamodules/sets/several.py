"""Several data sets as one, each with its own splits."""

import logging
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError, TellframeError, check_choice
from tellframe.datamodules.index import SPLITS, Video
from tellframe.datamodules.sets.overlap import overlaps

log = logging.getLogger(__name__)

SHARED_OPTIONS = frozenset(option.name for option in fields(VideoDataModule)) - {"root", "held_out"}


def _marked(name: str, videos: Iterable[Video], **changes: str) -> list[Video]:
    return [replace(v, name=f"{name}/{v.name}", group=f"{name}/{v.group}", dataset=name, **changes) for v in videos]  # type: ignore[arg-type]


@dataclass(kw_only=True, eq=False)
class Several(VideoDataModule):
    """As in `Several({"ff": FaceForensics(A), "cdf": CelebDF(B)}, weights={"ff": 3}, use={"cdf": ["val", "test"]})`.

    A set's share of the training clips goes by its weight, by default 1, whatever its size. `use` names the splits
    that it takes part in, by default all. Preprocessing and the other options are set here, once for all the sets.
    """

    title = "several data sets"
    walks_root = False

    sets: Mapping[str, VideoDataModule] = field(kw_only=False)
    root: Path = None  # type: ignore[assignment]  # each set has its own
    weights: Mapping[str, float] = field(default_factory=dict)
    use: Mapping[str, Collection[str]] = field(default_factory=dict)
    keep_shared: bool = False  # whether to train on a video whose source another set validates or tests

    def __post_init__(self) -> None:
        if self.root is not None:
            raise TellframeError("Each of several data sets has its own root: set data.sets.NAME.root.")
        if not self.sets:
            raise TellframeError("Name the data sets, as in data.sets.ffpp.root=DIR data.sets.celebdf.root=DIR.")
        if not isinstance(self.sets, Mapping):
            raise TellframeError('Give each data set a name, as in Several({"ff": FaceForensics(DIR)}).')
        for name, data in self.sets.items():
            if not isinstance(data, VideoDataModule) or isinstance(data, Several):
                raise TellframeError(f"data.sets.{name} must be one data set of videos, not {type(data).__name__}.")
            for option in sorted(SHARED_OPTIONS.intersection(data._given)):
                if getattr(data, option) != getattr(self, option):
                    raise TellframeError(f"{option} is the same for all sets: set data.{option}, and not {name}'s.")
        self.root = Path()
        super().__post_init__()

    def _apply_options(self) -> None:
        super()._apply_options()
        for name in (*self.weights, *self.use):
            check_choice("A set's name in weights and use", name, self.sets)
        for name, data in self.sets.items():
            weight = self.weight_of(name)
            if not (isinstance(weight, int | float) and 0 < weight < math.inf):
                raise TellframeError(f"data.sets.{name}.weight must be a number above 0, not {weight!r}.")
            for split in self._use(name) or [""]:
                check_choice(f"data.sets.{name}.use", split, SPLITS)
            data.cache, data.held_out = self.cache, data._given.get("held_out", self.held_out)
            data._apply_options()
        self.generated = all(data.generated for name, data in self.sets.items() if "train" in self._use(name))

    def _use(self, name: str) -> Collection[str]:
        return [use] if isinstance(use := self.use.get(name, SPLITS), str) else use

    def weight_of(self, dataset: str) -> float:
        """How often training draws from the set of this name."""
        return self.weights.get(dataset, 1.0)

    @cached_property
    def listed(self) -> list[Video]:
        """The videos of every set, with its name in front of their names and groups."""
        videos = []
        for name, data in self.sets.items():
            try:
                videos += _marked(name, data.listed)
            except DatasetError as error:
                raise DatasetError(str(error).replace(" data.", f" data.sets.{name}.")) from None
        trained = [data.title for name, data in self.sets.items() if "train" in self._use(name)]
        self.title = " + ".join(dict.fromkeys(trained)) or self.title
        return videos

    def list_videos(self) -> list[Video]:
        """As `listed`."""
        return self.listed

    @property
    def partial(self) -> bool:
        """Whether some of any set was not downloaded."""
        return any(data.partial for data in self.sets.values())

    @cached_property
    def as_split(self) -> list[Video]:
        """The videos in use, before any is left out for its source. A set with one use and no split is used whole."""
        videos, named = [], {video.dataset for video in self.listed if video.split}
        for name, data in self.sets.items():
            for split in (use := list(dict.fromkeys(self._use(name)))):
                own = data.splits[split] if len(use) > 1 or name in named else data._asked
                if name in self.use and not any(video.present for video in own):
                    raise DatasetError(f"{name} has no {split} videos. Take {split} out of data.sets.{name}.use.")
                videos += _marked(name, own, split=split)
        return videos

    @cached_property
    def leaking(self) -> set[str]:
        """The names of the videos whose source another set has in a later split."""
        names = set()
        for _, first, second, sure in overlaps(video for video in self.as_split if video.present):
            for ours, theirs in ((first, second), (second, first)) if sure else ():
                last = max(SPLITS.index(video.split) for video in theirs)
                names |= {video.name for video in ours if SPLITS.index(video.split) < last}
        return names

    @cached_property
    def splits(self) -> dict[str, list[Video]]:
        """The videos of "train", "val" and "test"."""
        left_out = set() if self.keep_shared else self.leaking
        if left_out:
            log.warning(
                f"{len(left_out)} videos, such as {min(left_out)}, are left out of training or validation, because "
                "another set holds out their source. `tellframe audit` lists them; data.keep_shared=true keeps them."
            )
        return {split: [v for v in self.as_split if v.split == split and v.name not in left_out] for split in SPLITS}

    def test_on(self, split: str | None) -> None:
        """Make `split` the one that is tested: "all", or by default each tested set's test list, or all its videos."""
        check_choice("split", split, (*SPLITS, "all", None))
        if split not in (None, "all"):
            self.splits["test"] = self.splits[split]
            return
        named, tested = {video.dataset for video in self.listed if video.split == "test"}, []
        for name, data in self.sets.items():
            if split == "all" or "test" in self._use(name):
                tested += _marked(name, data.splits["test"] if name in named and not split else data._asked)
        if not tested:
            raise DatasetError("No set has test in its use. Add it to data.sets.NAME.use, or set split=all.")
        self.splits["test"] = tested
