"""A photograph, read as a video of one frame."""

import os
import re
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps, PngImagePlugin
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
_MAX_PHOTO_SIDE_PX, _MAX_MEGAPIXELS = 2 * MAX_SIDE_PX, 250  # phones take up to 200
# What Pillow raises for a damaged file.
DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error)

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
_lifting = threading.Lock()  # Pillow's limits. A worker must not be forked while another thread holds it.
os.register_at_fork(before=_lifting.acquire, after_in_parent=_lifting.release, after_in_child=_lifting.release)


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


@contextmanager
def open_photo(path: Path) -> Iterator[Image.Image]:
    """The picture, not yet decoded. Raises VideoError if it is none, or too large.

    Pillow's own limits refuse a phone's largest pictures and an editor's long tags. They are the whole process's, so
    they are lifted only inside this block.
    """
    check_readable(path)
    with _lifting, warnings.catch_warnings(action="ignore", category=UserWarning):  # of damaged tags
        usual = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
        Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = None, PngImagePlugin.MAX_TEXT_MEMORY
        try:
            try:
                image = Image.open(path, formats=FORMATS)
            except DAMAGE:
                raise VideoError("unreadable", "not a photograph that can be opened") from None
            with image:
                if max(image.size) > _MAX_PHOTO_SIDE_PX or image.width * image.height > _MAX_MEGAPIXELS * 1e6:
                    limit = f"{_MAX_PHOTO_SIDE_PX} px a side or {_MAX_MEGAPIXELS} megapixels"
                    raise VideoError("too_large", f"{image.width}x{image.height} is past the limit of {limit}")
                yield image
        finally:
            Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = usual


def _as_seen(image: Image.Image) -> np.ndarray:
    """(H, W, 3) uint8: upright, and on white where it is transparent."""
    image.load()
    with suppress(*DAMAGE):  # a viewer shows a picture whose tags are damaged
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):  # `convert` would clip it to white
        image = image.point(lambda value: value / 257)
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


class PhotoReader:
    """Iterate to get the picture, upright as its tags say."""

    def __init__(self, photo: Photo) -> None:
        self.path = photo.path
        self.fps, self.damage = 25.0, ""  # a photograph has no frame rate

    def __iter__(self) -> Iterator[Frame]:
        with open_photo(self.path) as image:
            try:
                if image.format in _ANIMATED and getattr(image, "is_animated", False):
                    self.damage = "the picture is animated, and only its first frame was read"
                rgb = _as_seen(image)
            except DAMAGE:
                raise VideoError("unreadable", "the photograph is damaged or cut off") from None
        yield as_frame(rgb)
