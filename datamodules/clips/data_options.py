"""The options of every data set: checked, and completed by the detector that it feeds."""

from copy import copy
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Self

from lightning import LightningDataModule
from platformdirs import user_cache_path

from tellframe.datamodules.clips.augment import Augment
from tellframe.datamodules.clips.forging import check_odds
from tellframe.datamodules.clips.maps import MAP_SOURCES
from tellframe.datamodules.clips.protocols import PROTOCOLS
from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.clips.selection import SELECTIONS
from tellframe.datamodules.errors import DatasetError, TellframeError, check_choice
from tellframe.datamodules.faces.store import FaceStore
from tellframe.datamodules.hardware import device_of
from tellframe.datamodules.video.perturb import Perturbation


@dataclass(kw_only=True, eq=False)
class DataOptions(LightningDataModule):
    """configs/data/_base.yaml explains them."""

    title = ""  # an index may make it more exact, once it has seen the files
    walks_root: ClassVar[bool] = True  # whether videos are found by searching the root

    root: Path = field(default=None, kw_only=False)  # type: ignore[assignment]  # some data sets have their own
    cache: Path | None = None
    faces: dict[str, Any] = field(default_factory=dict)
    perturb: dict[str, Any] = field(default_factory=dict)
    size: int = 256
    crop: float = 1.0
    frame_step: int = 1
    eval_selection: str = "sliding"
    zeta: float = 0.5
    selection: str = "random"
    clip_length: int = 8
    batch_size: int = 8
    clips_per_epoch: int | None = None
    augment: dict[str, Any] = field(default_factory=dict)
    paired: bool = False
    self_blend: float = 0.0
    forgeries: dict[str, float] = field(default_factory=lambda: {"self_blend": 1.0})
    rebuilt_clips: int = 1000
    maps: list[str] = field(default_factory=list)
    annotations: Path | None = None
    held_out: float = 0.15
    workers: int | None = None
    seed: int = 0
    protocol: str = "tellframe"

    def __new__(cls, *_: Any, **options: Any) -> Self:
        """Notes which options were given."""
        data = super().__new__(cls)
        data._given = options
        return data

    def __post_init__(self) -> None:
        super().__init__()
        self._given: dict[str, Any]  # the options that the user chose
        if self.root is None:
            raise DatasetError(
                f"Name the folder that holds {self.title}: data.root=DIR, or {type(self).__name__}(DIR)."
            )
        self.root = Path(str(self.root)).expanduser().absolute()
        self.device = device_of()  # for flow, while the store is filled
        self.window = 1  # frames that the detector needs for one decision
        self.other_source = False  # whether chunks also carry a window from another video
        self.sources: dict[str, list[SplitVideo]] = {}
        self._apply_options()
        self._served = self._options()

    def _options(self) -> dict[str, Any]:
        return {option.name: copy(getattr(self, option.name)) for option in fields(self)}

    def _apply_options(self) -> None:
        """Check the options, and make what depends on them. `serve` calls it again when it changes one."""
        self.recipe = Recipe.from_dict({f.name: getattr(self, f.name) for f in fields(Recipe)})
        cache = Path(str(self.cache or user_cache_path("tellframe") / "faces")).expanduser().absolute()
        if self.walks_root and cache.resolve().is_relative_to(self.root.resolve()):
            raise TellframeError(f"The face store {cache} would be inside the data set. Set data.cache elsewhere.")
        self.store = FaceStore(cache, self.recipe.faces, Perturbation(**self.perturb))
        self.augmenter = Augment(**self.augment)
        check_odds(self.forgeries)
        check_choice("protocol", self.protocol, PROTOCOLS)
        check_choice("data.selection", self.selection, SELECTIONS)
        for source in self.maps:
            check_choice("data.maps", source, MAP_SOURCES)
        self.annotations = Path(str(self.annotations)).expanduser() if self.annotations else None
        if self.annotations and not self.annotations.is_dir():
            raise DatasetError(f"No folder at {self.annotations}. Set data.annotations to the exported maps.")
        if min(self.batch_size, self.clip_length) < 1 or not (0 <= self.self_blend <= 1 and 0 < self.held_out < 1):
            raise TellframeError(
                "data.batch_size and data.clip_length must be at least 1, and data.self_blend and data.held_out "
                "must be between 0 and 1."
            )

    def serve(self, window: int, wanted: dict[str, Any]) -> None:
        """Feed a detector that decides over `window` frames, with each `wanted` option that the user did not choose."""
        # An option that was set on the object is as much the user's choice as one given to the constructor.
        self._given |= {name: value for name, value in self._options().items() if value != self._served[name]}
        for name, value in wanted.items():
            given = self._given.get(name, value)
            setattr(self, name, value | given if isinstance(value, dict) else given)
        self._apply_options()
        if (window, self._options()) != (self.window, self._served):
            self.sources.clear()
        self.window, self._served = window, self._options()
