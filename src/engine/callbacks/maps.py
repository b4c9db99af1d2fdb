"""Compares a network's artifact maps with their targets, beside a fixed Gaussian."""

from collections import defaultdict
from typing import Any, override

import torch
from lightning import Callback, LightningModule, Trainer

from tellframe.analysis.metrics import mean_interval
from tellframe.engine.callbacks.metrics import merge_ranks
from tellframe.models.artifact_attention import FixedGaussian, compare_maps

_MEASURES = ("cc", "kl", "iou")


def _weighted_mean(rows: list[tuple[torch.Tensor, torch.Tensor]]) -> torch.Tensor:
    table, weights = (torch.cat(parts).float() for parts in zip(*rows, strict=True))
    return (table * weights[:, None, None]).sum(dim=0) / weights.sum()


class MapMetrics(Callback):
    """Each video counts once, with the mean over its frames. As in the loss, a frame counts by its target's peak."""

    def __init__(self) -> None:
        self._rows: dict[int, list[tuple[torch.Tensor, torch.Tensor]]] = defaultdict(list)  # measures and peaks
        self._means: dict[str, torch.Tensor] = {}  # by split: (videos, learned or Gaussian, measure)

    @override
    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        if outputs is not None:
            targets = batch.clip.maps[0]
            both = [compare_maps(maps, targets) for maps in (outputs, FixedGaussian()(batch.clip.frames[0]))]
            table = torch.stack([torch.stack([found[name] for name in _MEASURES], dim=1) for found in both], dim=1)
            if (peaks := targets.flatten(1).amax(dim=1)).any():
                self._rows[batch.video].append((table[peaks > 0].cpu(), peaks[peaks > 0].cpu()))

    on_test_batch_end = on_validation_batch_end

    @override
    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        split = "test" if trainer.testing else "val"
        means = merge_ranks({video: _weighted_mean(rows).tolist() for video, rows in self._rows.items()})
        self._rows.clear()
        self._means[split] = torch.tensor(list(means.values()))
        if not trainer.testing:  # the detector logs all of a test's metrics at once
            pl_module.log_dict({k: v for k, v in self.summary(split).items() if k.endswith(_MEASURES)})

    on_test_epoch_end = on_validation_epoch_end

    def summary(self, split: str) -> dict[str, Any]:
        """The map metrics of the split's latest pass, with intervals."""
        if not len(means := self._means.get(split, torch.zeros(0)).numpy()):
            return {}
        results: dict[str, Any] = {f"{split}/map_videos": len(means)}
        columns = {
            "map": means[:, 0],
            "gaussian": means[:, 1],
            "map_minus_gaussian": means[:, 0] - means[:, 1],
        }
        for kind, table in columns.items():
            for name, values in zip(_MEASURES, table.T, strict=True):
                ends = zip(("", "_low", "_high"), mean_interval(values), strict=True)
                results |= {f"{split}/{kind}_{name}{end}": value for end, value in ends}
        return results
