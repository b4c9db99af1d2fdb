"""What would make a data set's results misleading: gaps, repeats, leaks between splits, and shortcuts."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from tqdm import tqdm

from tellframe.analysis.shortcuts import best_rule
from tellframe.analysis.tables import markdown
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import VideoError
from tellframe.datamodules.faces.keys import frames_sha256, sha256
from tellframe.datamodules.index import SPLITS, FrameFolder, ImageSequence, Splice, Video
from tellframe.datamodules.progress import listing_progress
from tellframe.datamodules.sets.overlap import overlaps
from tellframe.datamodules.sets.several import Several
from tellframe.datamodules.video.archives import SequenceReader
from tellframe.datamodules.video.header import Header, read_header
from tellframe.datamodules.video.inputs import size_bytes

AUDIT_FORMAT = 1
_EXAMPLES = 3
_ROUNDED_UP_S = 1  # people write the end of a 9.2 s video as 10
_CHECKS = {
    "missing": "Listed videos that are missing",
    "unreadable": "Videos that cannot be read",
    "segments_past_end": "Forged stretches past the end of their video",
    "duplicates": "Sets of identical videos",
    "duplicates_across_splits": "Sets of identical videos in more than one split",
    "duplicates_across_labels": "Sets of identical videos with both labels",
    "shared_sources": "Source videos in more than one split",
    "shared_between_sets": "Source videos in more than one data set",
    "shared_people": "People in more than one split",
    "one_class_splits": "Splits that lack a class",
}


def _alike(videos: Iterable[Video], key: Callable[[Video], Hashable]) -> list[list[Video]]:
    groups = defaultdict(list)
    for video in videos:
        groups[key(video)].append(video)
    return [group for group in groups.values() if len(group) > 1]


def _size(video: Video) -> int:
    return video.made_of.size_bytes if isinstance(video.made_of, ImageSequence) else size_bytes(video)


def _why_empty(video: Video) -> str:
    if isinstance(video.made_of, FrameFolder):
        try:
            read_header(video.made_of)
        except VideoError as error:
            return error.reason
    return "the file is empty"


def _content(video: Video) -> Hashable:
    if isinstance(video.made_of, FrameFolder):
        return frames_sha256(video.made_of)
    if isinstance(video.made_of, ImageSequence):
        return tuple(hashlib.sha256(data).digest() for _, data in SequenceReader(video.made_of).files())
    return sha256(video.path), video.made_of.ranges if isinstance(video.made_of, Splice) else None


def _duplicates(sizes: dict[Video, int]) -> list[list[Video]]:
    """Only files of equal size are read."""
    similar = [video for group in _alike(sizes, sizes.__getitem__) for video in group]
    return _alike(listing_progress(similar, "files of equal size"), _content)


def _places(videos: list[Video]) -> str:
    return f"{videos[0].dataset} {'/'.join(split for split in SPLITS if any(v.split == split for v in videos))}"


def _between_sets(data: Several, duplicates: list[list[Video]]) -> list[str]:
    """By their paths and names, then by their bytes. Those that cross splits come first."""
    found, known = [], set()
    for source, first, second, sure in overlaps(video for video in data.as_split if video.present):
        left_out = not data.keep_shared and any(video.name in data.leaking for video in first + second)
        note = "; the earlier split's are left out" if sure and left_out else "" if sure else "; by name only"
        found.append((first + second, f"{source} ({_places(first)}, {_places(second)}{note})"))
        known |= {video.name for video in first + second if sure}
    for same in duplicates:
        if len({video.dataset for video in same}) > 1 and not known.issuperset(video.name for video in same):
            found.append((same, " = ".join(f"{video.name} ({video.split})" for video in same)))
    return [line for _, line in sorted(found, key=lambda pair: len({video.split for video in pair[0]}) == 1)]


def _shared(videos: list[Video], keys: Callable[[Video], Iterable[str]]) -> list[str]:
    splits: dict[str, set[str | None]] = defaultdict(set)
    for video in videos:
        for key in keys(video):
            splits[key].add(video.split)
    shared = {key: [split for split in SPLITS if split in found] for key, found in splits.items() if len(found) > 1}
    return [f"{key} ({', '.join(found)})" for key, found in sorted(shared.items())]


def _sample(videos: list[Video], count: int | None) -> list[Video]:
    """The same ones every time, and half of each class where there are enough."""
    if count is None or len(videos) <= count:
        return videos
    shuffled = sorted(videos, key=lambda video: hashlib.sha256(ascii(video.group).encode()).digest())
    rare, common = sorted(([video for video in shuffled if video.label == label] for label in (0, 1)), key=len)
    return (taken := rare[: count // 2]) + common[: count - len(taken)]


def _shortcuts(headers: dict[Video, Header]) -> dict[str, dict[str, Any]]:
    labels, groups = np.array([video.label for video in headers]), np.array([video.group for video in headers])
    if len(set(labels)) < 2:
        return {}
    width, height, fps, frames, bit_rate, _ = np.array(list(headers.values()), dtype=float).T
    rules = {
        "resolution": best_rule(width * height, labels, groups, exact=width + 1j * height),
        "length": best_rule(frames / fps, labels, groups),
        "frame rate": best_rule(fps, labels, groups, exact=fps.round(2)),
        "bit rate": best_rule(bit_rate, labels, groups),
    }
    return {name: rule._asdict() for name, rule in rules.items()}


def _past_the_end(headers: dict[Video, Header]) -> list[str]:
    lengths_s = {video: header.length_s for video, header in headers.items() if header.length_s}
    return [
        f"{video.name} ({start_s:g}-{end_s:g} s, in a video of {length_s:.1f} s)"
        for video, length_s in sorted(lengths_s.items(), key=lambda pair: pair[0].name)
        for start_s, end_s in video.segments or ()
        if start_s >= length_s or end_s > length_s + _ROUNDED_UP_S
    ]


def audit(data: VideoDataModule, max_headers: int | None) -> dict[str, Any]:
    """The splits are those that training would use."""
    videos = [video for split in SPLITS for video in data.splits[split] if video.present]
    unreadable = {v.name: "there is no permission to read the file" for v in videos if not os.access(v.path, os.R_OK)}
    sizes = {video: _size(video) for video in listing_progress(videos, "sizes")}
    unreadable |= {
        video.name: _why_empty(video) for video in videos if not sizes[video] and video.name not in unreadable
    }
    headers, opened = {}, _sample([video for video in videos if video.name not in unreadable], max_headers)
    for video in tqdm(opened, "Reading headers", unit="video", delay=1):
        try:
            headers[video] = read_header(video.footage)
        except VideoError as error:
            unreadable[video.name] = error.reason
    duplicates = _duplicates({video: size for video, size in sizes.items() if video.name not in unreadable})

    def named(sets: Iterable[list[Video]]) -> list[str]:
        return [" = ".join(video.name for video in same) for same in sets]

    def people(video: Video) -> list[str]:
        return [f"{video.corpus}: {person}" if sets else person for person in video.people]

    sets = list(data.sets) if isinstance(data, Several) else []
    by_set = Counter((video.dataset, video.split, video.label) for video in videos)
    count = Counter((video.split, video.label) for video in videos)
    checks = {
        "missing": [video.name for video in data.listed if not video.present],
        "unreadable": [f"{name} ({reason})" for name, reason in unreadable.items()],
        "segments_past_end": _past_the_end(headers),
        "duplicates": named(duplicates),
        "duplicates_across_splits": named(same for same in duplicates if len({v.split for v in same}) > 1),
        "duplicates_across_labels": named(same for same in duplicates if len({v.label for v in same}) > 1),
        "shared_sources": _shared(videos, lambda video: [video.group]),
        **({"shared_between_sets": _between_sets(data, duplicates)} if isinstance(data, Several) else {}),
        "shared_people": _shared(videos, people) if any(v.people for v in videos) else None,
        "one_class_splits": [split for split in SPLITS if not (count[split, 0] and count[split, 1])],
    }
    shortcuts = _shortcuts(headers)
    named_splits = {video.split for video in data.listed}
    return {
        "format": AUDIT_FORMAT,
        "dataset": data.title,
        "partial": data.partial,
        "counts": {s: {"real": count[s, 0], "fake": count[s, 1], "named": s in named_splits} for s in SPLITS},
        **({"sets": {n: {s: [by_set[n, s, 0], by_set[n, s, 1]] for s in SPLITS} for n in sets}} if sets else {}),
        "methods": dict(Counter(video.method for video in videos if video.method)),
        **checks,
        "headers_read": len(headers),
        "shortcuts": shortcuts,
        "found": [name for name in checks if checks[name]] + [name for name in shortcuts if shortcuts[name]["found"]],
    }


def _check_lines(title: str, found: list[str] | None) -> list[str]:
    if found is None:
        return [f"{title}: not checked, as the data set does not say who is shown"]
    lines = [f"{title}: {len(found) or 'none'}", *(f"  {item[:300]}" for item in found[:_EXAMPLES])]
    return [*lines, f"  and {len(found) - _EXAMPLES} more"] if len(found) > _EXAMPLES else lines


def _shortcut_row(name: str, shortcut: dict[str, Any]) -> list[str]:
    interval = "" if shortcut["low"] is None else f"{shortcut['low']:.2f} to {shortcut['high']:.2f}"
    return [name, f"{shortcut['auc']:.2f}", interval, shortcut["rule"], "SHORTCUT" if shortcut["found"] else ""]


def report(results: dict[str, Any]) -> str:
    """What `audit` returned, as text for a terminal, with a few examples of each finding."""
    counts = [
        [split, str(of["real"]), str(of["fake"]), "the data set" if of["named"] else "tellframe"]
        for split, of in results["counts"].items()
    ]
    lines = [results["dataset"] + (" (a partial copy)" if results["partial"] else ""), ""]
    lines.append(markdown([["split", "real", "fake", "chosen by"], *counts]))
    if sets := results.get("sets"):
        rows = [[name, *(f"{real} + {fake}" for real, fake in of.values())] for name, of in sets.items()]
        lines.append(markdown([["real + fake", *SPLITS], *rows]))
    if results["methods"]:
        lines.append("Fakes by method: " + ", ".join(f"{n} {name}" for name, n in results["methods"].items()))
    for name, title in _CHECKS.items():
        lines += _check_lines(title, results[name]) if name in results else []
    if results["shortcuts"]:
        lines += ["", f"How well one property alone predicts the label, on {results['headers_read']} videos:", ""]
        rows = [_shortcut_row(name, shortcut) for name, shortcut in results["shortcuts"].items()]
        lines.append(markdown([["property", "AUC", "95% interval", "best rule", "verdict"], *rows]))
    else:
        lines += ["", "Shortcuts: not checked, as that takes readable videos of both classes", ""]
    found = ", ".join(name.replace("_", " ") for name in results["found"])
    lines.append(f"Found: {found}." if found else "Nothing found.")
    return "\n".join(lines).encode(errors="backslashreplace").decode()
