"""What every detector's network provides."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from tellframe.blueprint import Rebuildable
from tellframe.datamodules.clips.batch import ClipBatch


class Network(Rebuildable):
    """Encodes each frame alone, then decides over a window of codes, so that overlapping windows share work.

    A network that judges frames one at a time only has to make `encode` return one logit for each.
    """

    window = 1  # frames needed for one decision
    hop = 1  # frames between the starts of sliding windows
    learns_maps = False  # whether its loss reads the map targets of a batch
    preferred_px: int | None = None  # the side of the frames that it gets where a data module names none

    @property
    def input_px(self) -> int | None:
        """The side of the frames that it was built for, or None if it takes any. By default that of its `encoder`."""
        return getattr(getattr(self, "encoder", None), "input_px", None)

    @property
    def judged(self) -> Sequence[int]:
        """The places in a window to which `decide` gives a logit."""
        return range(self.window)

    @property
    def cam_layer(self) -> nn.Module:
        """A layer inside `encode` or `decide` whose output still has a layout in space, for Grad-CAM."""
        raise NotImplementedError

    def encode(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> (N, ...) codes."""
        raise NotImplementedError

    def decide(self, codes: Tensor) -> Tensor:
        """(B, T, ...) codes -> (B, judged) fake logits."""
        return codes

    def maps(self, frames: Tensor) -> Tensor | None:
        """(N, 1, h, w) artifact maps that each sum to 1, from a network that makes its own."""
        return None

    def encode_clips(self, clips: Tensor) -> Tensor:
        """(B, T, 3, H, W) -> (B, T, ...) codes."""
        return self.encode(clips.flatten(0, 1)).unflatten(0, clips.shape[:2])

    def forward(self, clips: Tensor) -> Tensor:
        """(B, T, 3, H, W) -> (B,) fake logits."""
        return self.decide(self.encode_clips(clips)).float().mean(dim=1)

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        """The terms whose sum is the training loss."""
        return {"bce": F.binary_cross_entropy_with_logits(self(batch.frames), batch.labels)}
