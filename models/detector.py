"""The LightningModule that trains and scores every detector."""

import logging
import math
from collections.abc import Mapping
from dataclasses import asdict
from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self, override

import torch
from lightning import Callback, LightningModule
from lightning.pytorch.strategies.launchers import _MultiProcessingLauncher
from pydantic import Field, NonNegativeFloat, NonNegativeInt, field_validator
from timm.optim import create_optimizer_v2, list_optimizers
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau

from tellframe.analysis.calibration import Calibration
from tellframe.blueprint import blueprint_of
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.clips.batch import Chunk, ClipBatch
from tellframe.datamodules.clips.maps import MAP_SOURCES
from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.datamodules.hardware import full_precision
from tellframe.datamodules.options import Options
from tellframe.engine.callbacks.metric_callbacks import metric_callbacks
from tellframe.engine.callbacks.metrics import is_rehearsal
from tellframe.inference.checkpoint import (
    CHECKPOINT_FORMAT,
    TrainedOn,
    check_nameable,
    checkpoint_file,
    read_checkpoint,
    saved_network,
)
from tellframe.inference.predictions import Prediction, prediction
from tellframe.inference.scored_video import score_crops
from tellframe.inference.scoring import VideoScores
from tellframe.models.network import Network
from tellframe.models.windows import CONTROLS, WindowScorer

log = logging.getLogger(__name__)

_PLATEAU_METRIC = "val/frame_accuracy"


class Optimisation(Options):
    """The optimiser and its schedule, as in `Optimisation(name="adamw", lr=2e-4, schedule="cosine")`."""

    prefix = "optim."

    name: str = "adam"  # any optimiser that timm knows
    lr: NonNegativeFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    schedule: Literal["plateau", "cosine", "constant"] = "plateau"
    patience: NonNegativeInt = 2  # epochs without a better validation accuracy before the rate is cut to a fifth
    warmup: float = Field(default=0.0, ge=0, le=1)  # share of a cosine schedule's steps

    @field_validator("name")
    @classmethod
    def _known_to_timm(cls, name: str) -> str:
        check_choice("optim.name", name.removeprefix("lookahead_"), list_optimizers())
        return name


def _training_facts(data: VideoDataModule) -> dict[str, Any]:
    """What a checkpoint says of its training: the preprocessing, and the data in brief."""
    videos = [source.video for source in data.sources["train"] if source.spans]
    fakes = [video for video in videos if video.label and data.self_blend < 1]
    methods = sorted({video.method for video in fakes if video.method})
    reals = sum(not video.label for video in videos)
    trained_on = TrainedOn(data.title, data.generated, methods, reals, len(fakes), data.self_blend > 0)
    return {"recipe": asdict(data.recipe), "clip_length": data.length, "trained_on": asdict(trained_on)}


class Detector(LightningModule):
    """Trains and scores any `Network` on any `VideoDataModule`, under any Trainer.

    It brings its own metrics, such as `val/video_auc`, and every checkpoint of it works in `tellframe detect`.
    `control` breaks the order in time while scoring: see `WindowScorer`.
    """

    def __init__(self, network: Network, optimisation: Optimisation | None = None, control: str | None = None) -> None:
        super().__init__()
        if not isinstance(network, Network):
            raise TellframeError(f"A Detector needs an instance of Network, such as FInfer(), and got {network!r:.80}.")
        check_choice("control", control, (*CONTROLS, None))
        self.network = network
        self.optimisation = optimisation or Optimisation()
        self.scorer = WindowScorer(network, control)
        self.metric_callbacks = metric_callbacks()
        self.scores: dict[int, VideoScores] = {}  # of the pass under way, by video
        self.test_metrics: dict[str, Any] = {}  # of the latest test, as in metrics.json: None where undefined
        self._trained: dict[str, Any] = {}  # see _training_facts
        self._blueprint = None
        try:
            self._blueprint = blueprint_of(network)
            check_nameable(self._blueprint)
        except (TypeError, ValueError) as error:
            log.warning(f"`detect` will not be able to use checkpoints of this {type(network).__name__}: {error}.")

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls, checkpoint_path: Path | str, map_location: Any = None, *, network: Network | None = None, **options: Any
    ) -> Self:
        """The detector with its preprocessing and calibration, on the CPU unless `map_location` names a device.

        Give `network` for a class that is not registered; with `strict=False`, it takes the weights that it has names
        for. Other `options` go to the constructor.
        """
        saved = read_checkpoint(path := checkpoint_file(checkpoint_path))
        options.pop("weights_only", None)  # it always is
        if options.pop("strict", None) is False and network is not None:
            own = network.state_dict(prefix="network.")
            saved["state_dict"] = {name: saved["state_dict"].get(name, value) for name, value in own.items()}
        options.setdefault("optimisation", Optimisation(**saved["tellframe"].get("optimisation", {})))
        detector = cls(saved_network(path, saved, network), **options)
        detector.on_load_checkpoint(saved)
        return detector.to(map_location or "cpu")

    @property
    def calibration(self) -> Calibration | None:
        """From logits to probabilities and decisions. Each validation fits it anew."""
        return self.metric_callbacks.detection.calibration

    @calibration.setter
    def calibration(self, calibration: Calibration | None) -> None:
        self.metric_callbacks.detection.calibration = calibration

    @property
    def _data(self) -> VideoDataModule:
        if not isinstance(data := getattr(self.trainer, "datamodule", None), VideoDataModule):
            raise TellframeError("A Detector needs a VideoDataModule, as in trainer.fit(detector, CelebDF(DIR)).")
        return data

    def configure_callbacks(self) -> list[Callback]:
        """The metric callbacks, unless an earlier call of this Trainer has attached them."""
        attached = self.trainer.callbacks  # type: ignore[attr-defined]
        return [callback for callback in self.metric_callbacks if callback not in attached]

    def configure_data(self, data: VideoDataModule) -> None:
        """Choose the options of `data` that the user did not. A data module calls this as it sets up."""
        network = self.network
        wanted: dict[str, Any] = {"maps": list(MAP_SOURCES)} if network.learns_maps else {}
        if self._trained:
            wanted |= self._trained["recipe"] | {"clip_length": self._trained["clip_length"]}
        elif size := network.input_px or network.preferred_px:
            wanted["size"] = size
        data.serve(network.window, wanted)
        data.other_source = self.scorer.control == "other_source"
        if network.input_px not in (None, data.size):
            raise TellframeError(
                f"This {type(network).__name__} was built for frames of {network.input_px} px, and the data's size is "
                f"{data.size}. Leave the data's size unset, or build the network for it."
            )
        if data.other_source and len(network.judged) == network.window:
            raise TellframeError(
                "control=other_source needs a detector that predicts from source frames, as FInfer does."
            )

    @override
    def setup(self, stage: str) -> None:
        # The data modules shard by rank themselves: Lightning's sampler would deal a video's chunks to all ranks.
        self.trainer._accelerator_connector.use_distributed_sampler = False
        data = self._data
        if stage == "fit":
            self._trained = _training_facts(data)

    @override
    def on_fit_end(self) -> None:
        """Under ddp_spawn and in notebooks, only the state_dict gets back to the user's process. Put the card in it."""
        if isinstance(self.trainer.strategy.launcher, _MultiProcessingLauncher):
            self.register_state_dict_post_hook(lambda _, state, *__: self.on_save_checkpoint(state))

    @override
    def load_state_dict(self, state_dict: Mapping[str, Any], *arguments: Any, **options: Any) -> Any:
        """Takes the preprocessing and calibration too, where `on_fit_end` has added them."""
        weights = dict(state_dict)
        if card := weights.pop("tellframe", None):
            self._take(card)
        return super().load_state_dict(weights if card else state_dict, *arguments, **options)

    @override
    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["tellframe"] = self._trained | {
            "format": CHECKPOINT_FORMAT,
            "model": self._blueprint,
            "optimisation": self.optimisation.model_dump(),
            "calibration": asdict(self.calibration) if self.calibration else None,
        }

    @override
    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._take(checkpoint["tellframe"])
        if self._trainer and (stage := self._trainer.state.fn):  # Lightning reads ckpt_path after the data is set up
            self._data.setup(stage)
            self.setup(stage)

    def _take(self, card: dict[str, Any]) -> None:
        self.calibration = Calibration(**card["calibration"]) if card["calibration"] else None
        self._trained = {name: card[name] for name in ("recipe", "clip_length", "trained_on") if name in card}

    @override
    def forward(self, clips: Tensor) -> Tensor:
        """The network's logits: see `Network.forward`. They are not calibrated."""
        return self.network(clips)

    @override
    def training_step(self, batch: ClipBatch) -> Tensor:
        terms = self.network.losses(batch)
        loss = torch.stack(list(terms.values())).sum()
        logged = {f"train/{name}": value for name, value in (terms | {"loss": loss}).items()}
        self.log_dict(logged, batch_size=len(batch.labels))
        return loss

    @override
    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        # Filled in on the device: Lightning would copy a number there, and the copy waits for the step so far.
        self.log("train/lr", torch.full((), float(optimizer.param_groups[0]["lr"]), device=self.device), batch_size=1)

    @override
    def on_validation_epoch_start(self) -> None:
        self.scores = {}

    def validation_step(self, chunk: Chunk) -> Tensor | None:  # type: ignore[override]
        """Scores a chunk. Returns its (T, 1, h, w) maps, where it has map targets and the network makes maps."""
        entry = self._data.sources["test" if self.trainer.testing else "val"][chunk.video].stored.entry
        scores, frames = self.scores.setdefault(chunk.video, VideoScores(entry, self.scorer)), chunk.clip.frames[0]
        scores.feed(chunk.track, chunk.rows, chunk.continues, frames, chunk.other_source_frames)
        with full_precision(self.device.type):
            return self.network.maps(frames) if chunk.clip.maps.any() else None

    def on_validation_epoch_end(self) -> None:
        """Lightning would step a plateau schedule after the epoch's checkpoint, and a resumed run would miss it."""
        fitting = self.trainer.state.fn == "fit" and not is_rehearsal(self.trainer)
        if fitting and isinstance(plateau := self.lr_schedulers(), ReduceLROnPlateau):
            plateau.step(float(self.trainer.callback_metrics[_PLATEAU_METRIC]))

    @override
    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if not isinstance(scheduler, ReduceLROnPlateau):
            scheduler.step()

    def _calibrated(self) -> Calibration:
        if self.calibration is None:
            raise TellframeError(
                "This detector has no threshold yet. Call trainer.fit or trainer.validate first, or load a checkpoint."
            )
        return self.calibration

    @override
    def on_test_epoch_start(self) -> None:
        self.scores, self.test_metrics = {}, {}
        if not is_rehearsal(self.trainer):
            self._calibrated()

    @override
    def test_step(self, chunk: Chunk) -> Tensor | None:  # type: ignore[override]
        return self.validation_step(chunk)

    @override
    def on_test_epoch_end(self) -> None:
        if not is_rehearsal(self.trainer):
            self.test_metrics = self.metric_callbacks.summary("test")
            self.log_dict({name: float(value) for name, value in self.test_metrics.items() if isinstance(value, Real)})

    def predict_step(self, video: int) -> Prediction:  # type: ignore[override]
        """The row of predictions.csv for one video of the test split."""
        data, calibration = self._data, self._calibrated()
        if data.other_source:
            raise TellframeError("control=other_source works only in trainer.test.")
        source = data.sources["test"][video]
        timelines = score_crops(self.scorer, data.recipe, source.stored.entry, source.spans)
        return prediction(source, timelines, calibration, data.recipe.frames_covered(data.length), data.protocol)

    @override
    def configure_optimizers(self) -> Any:
        how = self.optimisation
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        optimizer = create_optimizer_v2(trained, how.name, lr=how.lr, weight_decay=how.weight_decay)
        if how.schedule == "constant":
            return optimizer
        if how.schedule == "plateau":
            plateau = ReduceLROnPlateau(optimizer, mode="max", factor=0.2, patience=how.patience)
            # Lightning insists on a metric for it, and train/loss is there even in an epoch with no validation.
            return {"optimizer": optimizer, "lr_scheduler": {"scheduler": plateau, "monitor": "train/loss"}}
        steps = self.trainer.estimated_stepping_batches

        def cosine(step: int) -> float:
            return min((step + 1) / (how.warmup * steps + 1), 1) * (1 + math.cos(math.pi * min(step / steps, 1))) / 2

        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": LambdaLR(optimizer, cosine), "interval": "step"},
        }
