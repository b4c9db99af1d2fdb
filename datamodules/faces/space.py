"""Whether the disk can hold the faces that are about to be stored."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress

from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.faces.lossless import packs
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.index import FrameFolder
from tellframe.datamodules.video.header import read_header

log = logging.getLogger(__name__)

_BYTES_PER_PIXEL = 0.22  # of crops of real faces at qp 6; each 6 steps of the quantiser about halve it
_PACKED_BYTES_PER_PIXEL = 1.3
_SAMPLED = 16


def warn_if_short(store: FaceStore, jobs: Sequence[Job]) -> None:
    """Estimates from a few headers, with one face in each frame. A batch smaller than that is not worth it."""
    if len(jobs) < _SAMPLED:
        return
    sizes, encoded = [], _BYTES_PER_PIXEL * 2 ** ((6 - store.settings.qp) / 6)
    for job in jobs[:: len(jobs) // _SAMPLED]:
        with suppress(VideoError, OSError):  # its worker reports a bad video
            per_pixel = encoded
            if isinstance(job.video, FrameFolder):
                per_pixel = _PACKED_BYTES_PER_PIXEL if packs(job.video) else 3
            sizes.append(read_header(job.video).frames * (2 if job.original else 1) * per_pixel)
    needed = sum(sizes) / max(len(sizes), 1) * len(jobs) * store.settings.size**2
    free = shutil.disk_usage(next(path for path in (store.root, *store.root.parents) if path.exists())).free
    if needed > free:
        log.warning(
            f"The faces of these {len(jobs)} videos need about {needed / 1e9:.1f} GB, and {store.root} has "
            f"{free / 1e9:.1f} GB free. Set data.cache to a larger disk, or the work will stop when this one is full."
        )
