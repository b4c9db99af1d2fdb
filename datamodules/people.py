"""Which person in a fake video is the forged one."""

import numpy as np

from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.store import Stored
from tellframe.datamodules.maps import excess_difference

_SHARE_OF_STRONGEST = 0.5


def _evidence(stored: Stored, number: int) -> float:
    companion = stored.mask or stored.original
    if companion is None or not companion.rows[number]:
        return 0.0
    rows = np.linspace(0, companion.rows[number] - 1, 4).astype(int).tolist()
    crops = read_crops(companion.video(number), rows)
    shown = crops if stored.mask else excess_difference(read_crops(stored.entry.track(number).video, rows), crops)
    quarter = shown.shape[-1] // 4  # the middle only: a neighbour's face may reach into the margin
    return float(shown[..., quarter:-quarter, quarter:-quarter].float().mean())


def forged_tracks(stored: Stored) -> list[int]:
    """The tracks of a fake video that are known to be forged.

    With several tracks, the mask or the original tells. With neither there is no telling, and none is known.
    """
    if stored.entry.track_count <= 1:
        return list(range(stored.entry.track_count))
    evidence = [_evidence(stored, number) for number in range(stored.entry.track_count)]
    return [number for number, value in enumerate(evidence) if value > max(_SHARE_OF_STRONGEST * max(evidence), 0.1)]
