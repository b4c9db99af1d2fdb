"""FInfer and ADA-FInfer (Hu et al.). They share this network, and differ in how clips are selected."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tellframe.datamodules.clips.batch import ClipBatch
from tellframe.datamodules.pyramid import LaplacianPyramid
from tellframe.models.encoders import Encoder, MesoEncoder
from tellframe.models.network import Network


def _at(codes: Tensor, places: list[int]) -> Tensor:
    """`codes[:, places]`, without the copy of the list that would wait for a GPU."""
    each = codes.unbind(dim=1)
    return torch.stack([each[place] for place in places], dim=1)


class FInfer(Network):
    """Predicts the codes of `t` target frames from those of `s` source frames. A poor match means fake.

    `way` is CBP (later frames from earlier ones), PBC (earlier from later) or PFBC (both, from the middle).
    The default `encoder` is the paper's: four small blocks on the finest Laplacian band of 256 px faces.
    """

    def __init__(
        self,
        encoder: Encoder | None = None,
        s: int = 20,
        t: int = 20,
        way: str = "CBP",
        hidden: int = 256,
        contrast: float = 0.0,
        scale: float = 1.0,
    ) -> None:
        super().__init__()
        targets_before = {"CBP": 0, "PBC": t, "PFBC": t // 2}.get(way.upper())
        if targets_before is None or min(s, t) < 1:
            raise ValueError(f"way must be CBP, PBC or PFBC, and s and t at least 1; they are {way!r}, {s} and {t}")
        self.window, self.contrast, self.scale = s + t, contrast, scale
        self.sources = list(range(targets_before, targets_before + s))
        self.targets = [place for place in range(s + t) if place not in self.sources]
        if way.upper() == "PBC":
            self.sources.reverse()  # the GRU ends next to the frames that it predicts
        self.encoder = encoder = encoder or MesoEncoder(256, pyramid=LaplacianPyramid(256))
        self.gru = nn.GRU(encoder.width, hidden, batch_first=True)  # Eqs. 9 to 12
        self.steps = nn.Linear(hidden, t * encoder.width)  # Eqs. 13 and 14, with no sigmoid
        nn.init.normal_(self.steps.weight, std=0.25 / (hidden * encoder.width) ** 0.5)  # logits start near 0
        nn.init.zeros_(self.steps.bias)

    @property
    def judged(self) -> list[int]:
        """The `t` predicted places. Source frames get no logit."""
        return self.targets

    @property
    def cam_layer(self) -> nn.Module:
        """That of the encoder."""
        return self.encoder.cam_layer

    def encode(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) RGB in 0..1 -> (N, D) codes."""
        return self.encoder(frames).float()

    def predict(self, codes: Tensor) -> Tensor:
        """(B, s + t, D) codes -> (B, t, D) predicted target codes."""
        with torch.autocast(codes.device.type, enabled=False):
            _, state = self.gru(_at(codes, self.sources))
            return self.scale * self.steps(state[0]).unflatten(1, (len(self.targets), -1))

    def correlation(self, codes: Tensor) -> Tensor:
        """(B, t, t) products of each predicted code (rows) with each actual one (columns), as in Fig. 4."""
        with torch.autocast(codes.device.type, enabled=False):
            return self.predict(codes) @ _at(codes, self.targets).mT

    def decide(self, codes: Tensor) -> Tensor:
        """Eq. 15's corr is the sigmoid of minus the mean of these. In the paper, high means real."""
        return -self.correlation(codes).diagonal(dim1=1, dim2=2)

    def losses(self, batch: ClipBatch) -> dict[str, Tensor]:
        """Eq. 16. With `contrast`, each prediction on a real clip must also pick out its own moment."""
        products = self.correlation(self.encode_clips(batch.frames))
        logits = -products.diagonal(dim1=1, dim2=2).mean(dim=1)
        terms = {"bce": F.binary_cross_entropy_with_logits(logits, batch.labels)}
        if self.contrast:
            misses = -products.log_softmax(dim=2).diagonal(dim1=1, dim2=2).mean(dim=1)
            real = 1 - batch.labels
            terms["contrast"] = self.contrast * (misses * real).sum() / real.sum().clamp(min=1)
        return terms
