"""A photograph, read as a video of one frame."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.index import Photo
from tellframe.datamodules.video.frame import Frame
from tellframe.datamodules.video.reader import MAX_SIDE_PX, check_readable

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "TIFF")
# AVIF and HEIF sequences have other brands, and are read as videos.
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP|....ftyp(avif|hei[cmsx]|mif[12])|BM....\0\0\0\0|II\*\0|MM\0\*", re.DOTALL
)
_ANIMATED = ("PNG", "WEBP", "AVIF")  # in the other formats, a further picture is a preview, a depth map or a page

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def is_photo(path: Path) -> bool:
    """Whether the file starts as a photograph does, whatever its name. Nothing is decoded."""
    with suppress(VideoError, OSError):
        check_readable(path)
        with path.open("rb") as file:
            return bool(_SIGNATURE.match(file.read(16)))
    return False


def footage_of(path: Path) -> Path | Photo:
    """What a reader opens to get the frames of a user's file."""
    return Photo(path) if is_photo(path) else path


def as_frame(rgb: np.ndarray) -> Frame:
    """An (H, W, 3) uint8 picture as the first frame of a video."""
    return Frame(av.VideoFrame.from_ndarray(rgb, format="rgb24"), 0, 0.0, (rgb.shape[1], rgb.shape[0]), np.eye(3))


class PhotoReader:
    """Iterate to get the picture, upright as its tags say."""

    def __init__(self, photo: Photo) -> None:
        self.path = photo.path
        self.fps, self.damage = 25.0, ""  # a photograph has no frame rate

    def __iter__(self) -> Iterator[Frame]:
        check_readable(self.path)
        try:
            with Image.open(self.path, formats=FORMATS) as image:
                if max(image.size) > 2 * MAX_SIDE_PX:
                    raise Image.DecompressionBombError
                if image.format in _ANIMATED and getattr(image, "is_animated", False):
                    self.damage = "the picture is animated, and only its first frame was read"
                upright = ImageOps.exif_transpose(image)
                if upright.mode.startswith("I;16"):  # `convert` would clip it to white
                    upright = upright.point(lambda value: value / 257)
                rgb = np.asarray(upright.convert("RGB"))
        except Image.DecompressionBombError:
            raise VideoError("too_large", f"it is past the limit of {2 * MAX_SIDE_PX} px a side") from None
        except OSError, ValueError, SyntaxError, EOFError, RuntimeError:
            raise VideoError("unreadable", "not a photograph that can be opened") from None
        yield as_frame(rgb)
