"""Which person in a fake video is the forged one, and when."""

import numpy as np

from tellframe.datamodules.clips.maps import excess_difference
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.entry import Track
from tellframe.datamodules.faces.store import StoredVideo
from tellframe.datamodules.index import Video, forged_at

_SHARE_OF_STRONGEST = 0.5
_DOMINANT = 0.8  # of the frames of all tracks


def labelled_rows(video: Video, track: Track) -> list[range]:
    """The spans of a track's rows that have the video's label: of a partly forged video, the forged ones."""
    if not video.label:
        return [range(len(track.frames))]
    edges = np.flatnonzero(np.diff(forged_at(video, track.times_s), prepend=False, append=False))
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _evidence(stored: StoredVideo, number: int, forged: np.ndarray) -> float:
    aligned = stored.mask or stored.original
    if aligned is None or not len(covered := np.flatnonzero(forged[: aligned.rows[number]])):
        return 0.0
    rows = covered[np.linspace(0, len(covered) - 1, 4).astype(int)].tolist()
    crops = read_crops(aligned.crops(number), rows)
    shown = crops if stored.mask else excess_difference(read_crops(stored.entry.track(number).folder, rows), crops)
    quarter = shown.shape[-1] // 4  # the middle only: a neighbour's face may reach into the margin
    return float(shown[..., quarter:-quarter, quarter:-quarter].float().mean())


def forged_tracks(stored: StoredVideo, video: Video) -> list[int]:
    """The tracks of a fake video that are known to be forged.

    With several tracks, the mask or the original tells. With neither, only one that dwarfs the rest is known.
    """
    if stored.entry.track_count <= 1:
        return list(range(stored.entry.track_count))
    if not (stored.mask or stored.original):
        lengths = [len(stored.entry.track(number).frames) for number in range(stored.entry.track_count)]
        return np.flatnonzero(np.array(lengths) >= _DOMINANT * sum(lengths)).tolist()
    times = (stored.entry.track(number).times_s for number in range(stored.entry.track_count))
    evidence = [_evidence(stored, number, forged_at(video, times_s)) for number, times_s in enumerate(times)]
    return np.flatnonzero(np.array(evidence) > max(_SHARE_OF_STRONGEST * max(evidence), 0.1)).tolist()
