"""Every setting that changes the pixels of a face crop."""

from dataclasses import dataclass, fields

from tellframe.datamodules.errors import TellframeError, check_choice


@dataclass(frozen=True)
class FaceSettings:
    size: int = 256  # side of a crop, in pixels
    margin: float = 0.3  # added to the longer side of the face's box, as a share of it
    margin_px: int = 0  # added as well, in pixels of the crop
    align: bool = True  # turn the crop so that the eyes are level
    min_face_px: int = 40  # the longer side of the smallest box that is followed
    smooth_frames: int = 15  # width of the Hann window that smooths the boxes
    smooth_share: float = 0.0  # widens that window to a share of the track, at the cost of a second decode
    qp: int = 6  # H.264 quantiser of the stored crops; 0 is lossless
    whole_frame: bool = False  # look for no face, and squeeze the whole frame into the crop

    def __post_init__(self) -> None:
        limits = {
            "size": (32, 1024),
            "margin": (0, 3),
            "margin_px": (0, self.size // 2),
            "min_face_px": (20, 2000),
            "smooth_frames": (1, 61),
            "smooth_share": (0, 1),
            "qp": (0, 30),
        }
        kinds = {field.name: field.type for field in fields(self)}
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            if not isinstance(value, int | kinds[name]) or not low <= value <= high:
                kind = "a whole number" if kinds[name] is int else "a number"
                raise TellframeError(f"data.faces.{name} must be {kind} from {low} to {high}, not {value!r}.")
        check_choice("data.faces.whole_frame", self.whole_frame, (True, False))
        if self.size % 8:
            raise TellframeError(f"data.faces.size must be a multiple of 8, not {self.size}.")
