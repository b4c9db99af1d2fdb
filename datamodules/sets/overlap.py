"""Source videos that two data sets have in common, as far as paths and names tell."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.lineage import BY_FILE_NAME, BY_USER, CELEB_DF, FFPP, lineage
from tellframe.datamodules.video.finding import SUFFIXES

_FILE = "the same file"  # stands for the corpus where a path is compared


class Overlap(NamedTuple):
    """The videos of two data sets that come from one source."""

    source: str
    first: list[Video]
    second: list[Video]
    sure: bool  # False where only the name of a user's file suggests it


def _sources(video: Video) -> set[str]:
    stem, suffix = os.path.splitext(group := video.group.removeprefix(f"{video.dataset}/"))  # noqa: PTH122
    name = stem if suffix.lower() in SUFFIXES else group
    if video.corpus in (BY_FILE_NAME, BY_USER):  # it may be a copy of a published video, under its own name
        name = name.rpartition("/")[2] if video.corpus == BY_FILE_NAME else name
        return {name, *lineage(name, FFPP)["people"], lineage(name, CELEB_DF)["group"]}
    return {name, *video.people} if video.corpus == FFPP else {name}  # there, a person is a source video


def _comparable(corpora: set[str | None]) -> bool:
    """Two published sets may both have a video 0001, and so may two folders of a user's."""
    return len(corpora - {BY_FILE_NAME, BY_USER}) < 2 and corpora != {BY_FILE_NAME}


def overlaps(videos: Iterable[Video]) -> Iterator[Overlap]:
    """Each source once for each pair of data sets, in the order of the sources' names."""
    found: dict[str, dict[tuple[str, str | None], list[Video]]] = defaultdict(lambda: defaultdict(list))
    for video in videos:
        found[os.path.realpath(video.path)][video.dataset, _FILE].append(video)
        for source in _sources(video):
            found[source.casefold()][video.dataset, video.corpus].append(video)
    seen: set[tuple[str, str]] = set()  # a file that was reported under its source's name is not reported again
    shared = (source for source, holders in found.items() if len(holders) > 1)
    for source in sorted(shared, key=lambda source: (source.startswith("/"), source)):
        for ((one, corpus), first), ((other, its_corpus), second) in combinations(found[source].items(), 2):
            corpora = {corpus, its_corpus}
            if one == other or not _comparable(corpora) or (corpus == _FILE and (first[0].name, other) in seen):
                continue
            if sure := BY_FILE_NAME not in corpora:
                seen.update((video.name, other) for video in first)
            published = corpora - {BY_FILE_NAME, BY_USER, _FILE}
            yield Overlap(f"{published.pop()} {source}" if published else source, first, second, sure)
