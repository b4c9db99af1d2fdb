"""Slides a network's window along a run of frames that arrives in chunks."""

import torch
from torch import Tensor

from tellframe.datamodules.hardware import full_precision
from tellframe.models.network import Network

CONTROLS = ("shuffled", "other_source")
_CPU_FRAMES = 8  # the features of more would be large enough for malloc to fetch them from the kernel each time


class WindowScorer:
    """Encodes each frame once, and keeps only the codes that later windows still need.

    A control breaks the order in time, to show how much a score depends on it: `shuffled` permutes each
    window, and `other_source` fills the places that are not judged with frames of another video.
    """

    def __init__(self, network: Network, control: str | None = None) -> None:
        self.network, self.control = network, control
        self._codes = torch.zeros(0)
        self._rows: list[int] = []

    def feed(
        self, frames: Tensor, rows: list[int], continues: bool, other_source_frames: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Rows and fake logits, both (windows, judged), of the windows that these frames complete."""
        with full_precision(frames.device.type):
            return self._feed(frames, rows, continues, other_source_frames)

    def _feed(
        self, frames: Tensor, rows: list[int], continues: bool, other_source_frames: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        network, pieces = self.network, [frames] if frames.is_cuda else frames.split(_CPU_FRAMES)
        codes = torch.cat([network.encode(piece) for piece in pieces])
        self._codes = torch.cat([self._codes, codes]) if continues else codes
        self._rows = [*self._rows, *rows] if continues else list(rows)
        starts = torch.arange(0, max(len(self._rows) - network.window + 1, 0), network.hop)
        places, judged = starts[:, None] + torch.arange(network.window), list(network.judged)
        if not len(starts):
            return places[:, judged], torch.zeros(0, len(judged))
        if self.control == "shuffled":
            generator = torch.Generator().manual_seed(rows[0])
            places = places.gather(1, torch.rand(places.shape, generator=generator).argsort(dim=1))
        windows = self._codes[places]  # (windows, window, ...)
        if other_source_frames is not None:
            sources = [place for place in range(network.window) if place not in judged]
            windows[:, sources] = network.encode(other_source_frames[sources])
        scored = torch.tensor(self._rows)[places[:, judged]], network.decide(windows).float().cpu()
        used = len(starts) * network.hop
        self._codes, self._rows = self._codes[used:], self._rows[used:]
        return scored
