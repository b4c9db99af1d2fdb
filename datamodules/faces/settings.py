"""Every setting that changes the pixels of a face crop."""

from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from tellframe.datamodules.options import errors_under, flag, number


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class FaceSettings:
    """The options under `data.faces`. A bad value raises TellframeError."""

    size: int = number(256, 32, 1024, step=8)  # side of a crop, in pixels
    margin: float = number(0.3, 0, 3)  # added to the longer side of the face's box, as a share of it
    margin_px: int = number(0, 0, 512)  # added as well, in pixels of the crop
    align: bool = flag(True)  # turn the crop so that the eyes are level
    min_face_px: int = number(40, 20, 2000)  # the longer side of the smallest box that is followed
    smooth_frames: int = number(15, 1, 61)  # width of the Hann window that smooths the boxes
    smooth_share: float = number(0.0, 0, 1)  # widens that window to a share of the track, for a second decode
    qp: int = number(6, 0, 30)  # H.264 quantiser of the stored crops; 0 is lossless
    whole_frame: bool = flag(False)  # look for no face, and squeeze the whole frame into the crop

    _errors = errors_under("data.faces")

    def __post_init__(self) -> None:
        if self.margin_px > self.size // 2:
            raise ValueError(
                f"data.faces.margin_px must be at most half of the size {self.size}, not {self.margin_px}."
            )
