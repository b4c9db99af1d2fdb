"""The sample videos, split once into a half for choosing recipes and a half for reporting.

No source video, Celeb-DF person or generator of fakes is in both. FaceForensics++'s own validation and test videos
are all held out, so that a detector trained on its training videos can be reported too.
"""

import csv
import hashlib
import itertools
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from tellframe.datamodules.faces.store import sha256
from tellframe.datamodules.sets.ffpp import METHODS, FaceForensics
from tellframe.datamodules.video.reader import VideoReader
from tellframe.datamodules.video.writer import VideoWriter
from tellframe.files import replacing

HALVES = ("look", "hold-out")
_FRAMES = 90


class Sample(NamedTuple):
    """One video. `unit` is what must stay in one half, and units are dealt out within each `stratum`."""

    path: Path
    label: int
    source: str  # the data set
    method: str
    group: str
    unit: str
    stratum: str
    split: str = ""  # FaceForensics++'s own


def _rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8") as opened:
        return list(csv.DictReader(opened))


def _samples(root: Path) -> list[Sample]:
    ffpp = [video for video in FaceForensics(root=root / "ffpp", methods=list(METHODS)).listed if video.present]
    # A fake is named for two sources, each the other's donor.
    both = [video.path.stem.split("_") for video in ffpp if video.label]
    pair = {name: min(names) for names in both for name in names}
    samples = []
    for video in ffpp:
        unit = pair.get(video.path.stem[:3], video.path.stem)
        samples.append(Sample(video.path, video.label, "ffpp", video.method, unit, unit, "ffpp", video.split or ""))
    for row in _rows(root / "index.csv"):
        if (source := row["path"].split("/")[0].removesuffix("_faces")) in ("celebdf", "dfdc"):
            group = row["group"]
            unit = group.partition("_")[0]
            samples.append(Sample(root / row["path"], int(row["label"] == "fake"), source, "", group, unit, source))
    for row in _rows(root / "modern" / "manifest.csv"):
        path, method, group = root / "modern" / row["path"], row["method"], row["group"]
        label, unit = int(row["label"] == "fake"), row["generator"] or group
        samples.append(Sample(path, label, "modern", method, group, unit, f"modern {method}"))
    return samples


def half(root: Path, name: str) -> list[Sample]:
    """Units are taken largest first, and each goes to the half that has fewer videos of its stratum."""
    units = defaultdict(list)
    for sample in _samples(root):
        units[sample.stratum, sample.unit].append(sample)

    def held_out(key: tuple[str, str]) -> bool:
        return units[key][0].split in ("val", "test")

    chosen, counts = [], Counter[tuple[str, str]]()
    for key in sorted(units, key=lambda k: (not held_out(k), -len(units[k]), hashlib.sha256(k[1].encode()).digest())):
        to = "hold-out" if held_out(key) else min(HALVES[::-1], key=lambda side: counts[key[0], side])
        counts[key[0], to] += len(units[key])
        chosen += units[key] if to == name else []
    return chosen


def degraded(sample: Sample, folder: Path) -> Sample:
    """A copy as it might look online: shrunk to 60%, darkened to 70% and encoded at CRF 30."""
    copy = folder / sample.path.name
    if not copy.is_file():
        folder.mkdir(parents=True, exist_ok=True)
        frames = list(itertools.islice(VideoReader(sample.path), _FRAMES))
        size = 2 * round(0.3 * frames[0].width), 2 * round(0.3 * frames[0].height)
        with replacing(copy) as draft, VideoWriter(draft, *size, crf="30", preset="veryfast") as writer:
            for frame in frames:
                writer.write((frame.rgb(size) * 0.7).astype("uint8"))
    return sample._replace(path=copy, source="degraded")


def still(sample: Sample, folder: Path) -> Sample:
    """The 30th frame as a photograph, or the last of a shorter video."""
    photo = folder / f"{sha256(sample.path)[:16]}.jpg"
    if not photo.is_file():
        folder.mkdir(parents=True, exist_ok=True)
        *_, frame = itertools.islice(VideoReader(sample.path), 30)
        with replacing(photo) as draft:
            Image.fromarray(frame.rgb()).save(draft, "JPEG", quality=95)
    return sample._replace(path=photo)
