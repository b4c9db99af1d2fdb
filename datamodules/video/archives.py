"""Image sequences inside tar files. Nothing is unpacked to disk."""

import itertools
import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.index import ImageSequence
from tellframe.datamodules.video.frame import Frame
from tellframe.datamodules.video.reader import MAX_SIDE_PX

MAX_SEQUENCE_BYTES = 4 * 2**30  # a sequence is sorted in memory
_IMAGE = re.compile(r"(?:\./)?(.+)/(\d+)\.png", re.IGNORECASE)


@contextmanager
def _opened(archive: Path) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(archive) as tar:  # by content: some are plain tar despite their name
            yield tar
    except tarfile.TarError, EOFError, zlib.error, OSError:
        raise VideoError("unreadable", "the archive is damaged, cut off, or not a tar file") from None


def _images(tar: tarfile.TarFile) -> Iterator[tuple[str, int, tarfile.TarInfo]]:
    for member in tar:
        if member.isfile() and (match := _IMAGE.fullmatch(member.name)):
            yield match[1], int(match[2]), member


def list_sequences(archive: Path) -> list[ImageSequence]:
    """One sequence for each folder of numbered PNG files in a tar file, in the order of their names."""
    found: dict[str, ImageSequence] = {}
    with _opened(archive) as tar:
        for folder, _, member in _images(tar):
            known = found.get(folder) or ImageSequence(archive, folder, member.offset, 0, 0)
            found[folder] = known._replace(images=known.images + 1, size_bytes=known.size_bytes + member.size)
    return sorted(found.values())


class SequenceReader:
    """Iterate to get the images in the order of their numbers, or only the `limit` that are stored first."""

    def __init__(self, sequence: ImageSequence, limit: int | None = None) -> None:
        self.sequence, self.limit = sequence, limit
        self.fps, self.damage = 25.0, ""  # images have no frame rate

    def files(self) -> list[tuple[int, bytes]]:
        """The number and the bytes of each image."""
        archive, folder, start, images, size_bytes = self.sequence
        if size_bytes > MAX_SEQUENCE_BYTES:
            raise VideoError("too_long", f"the images are past the limit of {MAX_SEQUENCE_BYTES >> 30} GB")
        with _opened(archive) as whole:
            stream = whole.fileobj
            assert stream
            stream.seek(start)
            with tarfile.TarFile(fileobj=stream) as tar:
                ours = ((number, tar.extractfile(member)) for name, number, member in _images(tar) if name == folder)
                return sorted((n, file.read()) for n, file in itertools.islice(ours, self.limit or images) if file)

    def __iter__(self) -> Iterator[Frame]:
        size = None
        for index, (_, data) in enumerate(self.files()):
            decoder = av.CodecContext.create("png", "r")
            decoder.thread_count, decoder.options = 1, {"max_pixels": str(MAX_SIDE_PX**2)}
            try:
                (picture,) = decoder.decode(av.Packet(data))
            except av.FFmpegError, ValueError:
                self.damage = "the sequence is damaged: some images cannot be decoded"
                continue
            size = size or (picture.width, picture.height)
            yield Frame(picture, index, index / self.fps, size, np.eye(3))
        if size is None:
            raise VideoError("unreadable", "no image could be decoded")
