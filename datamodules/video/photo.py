"""A photograph, read as a video of one frame."""

from collections.abc import Iterator

import av
import numpy as np
from PIL import Image, ImageOps

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.index import Photo
from tellframe.datamodules.video.frame import Frame
from tellframe.datamodules.video.reader import MAX_SIDE_PX, check_readable

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "TIFF")


class PhotoReader:
    """Iterate to get the picture, upright as its tags say."""

    def __init__(self, photo: Photo) -> None:
        self.path = photo.path
        self.fps, self.damage = 25.0, ""  # a photograph has no frame rate

    def __iter__(self) -> Iterator[Frame]:
        check_readable(self.path)
        try:
            with Image.open(self.path, formats=_FORMATS) as image:
                if max(image.size) > 2 * MAX_SIDE_PX:
                    raise Image.DecompressionBombError
                upright = ImageOps.exif_transpose(image)
                if upright.mode.startswith("I;16"):  # `convert` would clip it to white
                    upright = upright.point(lambda value: value / 257)
                rgb = np.asarray(upright.convert("RGB"))
        except Image.DecompressionBombError:
            raise VideoError("too_large", f"it is past the limit of {2 * MAX_SIDE_PX} px a side") from None
        except OSError, ValueError, SyntaxError:
            raise VideoError("unreadable", "not a photograph that can be opened") from None
        yield Frame(av.VideoFrame.from_ndarray(rgb, format="rgb24"), 0, 0.0, upright.size, np.eye(3))
