"""What a video's name tells of its source, in data sets that are processed copies of others."""

import re
from collections.abc import Iterable
from typing import TypedDict

FFPP, CELEB_DF, DFD, DFDC, DFDCP = "FaceForensics++", "Celeb-DF", "DeepFakeDetection", "DFDC", "DFDC preview"
BY_FILE_NAME, BY_USER = "file names", "groups that the user named"  # in place of a corpus, for a user's own videos

# By a folder in the video's path. The first that matches counts: DeepFakeDetection lies inside FaceForensics++.
_CORPORA = {
    DFD: re.compile(r"deepfakedetection|actors|dfd"),
    CELEB_DF: re.compile(r"celeb-df.*|celeb-real|celeb-synthesis|youtube-real|cdf(v\d.*)?"),
    FFPP: re.compile(r"faceforensics.*|(original|manipulated)_sequences|manipulated_videos|ff(-.*)?|fsh|df40_train"),
    DFDCP: re.compile(r"dfdcp"),
    DFDC: re.compile(r"dfdc"),
}
# Each names the source video, and who is shown.
_NAMES = {
    FFPP: re.compile(r"(?P<source>(?P<who>\d{3}))(?:_(?P<whom>\d{3}))?(?P<rest>)(?:_.*)?"),
    CELEB_DF: re.compile(r"(?P<source>(?P<who>id\d+))(?:_(?P<whom>id\d+))?(?P<rest>_\d+)(?:_.*)?"),
    DFD: re.compile(r"(?P<source>(?P<who>\d\d))(?:_(?P<whom>\d\d))?(?P<rest>__.+?)(?:__[^_]+)?"),
    DFDCP: re.compile(r"(?:(?P<whom>\d+)_)?(?P<source>(?P<who>\d+))(?P<rest>)_[A-Z]_\d+"),
}


class Lineage(TypedDict):
    """These fields of a `Video`."""

    corpus: str
    group: str
    people: tuple[str, ...]


def corpus_in(folders: Iterable[str]) -> str | None:
    """The published data set that one of a video's folders is named for."""
    names = [folder.lower() for folder in folders]
    return next((corpus for corpus, pattern in _CORPORA.items() if any(map(pattern.fullmatch, names))), None)


def lineage(name: str, corpus: str) -> Lineage:
    """Groups are named as the corpus's own reader names them. Of an unknown name, `a_fake` is made from `a`."""
    name = name.removesuffix(".mp4")
    if corpus in _NAMES and (match := _NAMES[corpus].fullmatch(name)):
        people = tuple(filter(None, match.group("who", "whom")))
        return Lineage(corpus=corpus, group=match["source"] + match["rest"], people=people)
    return Lineage(corpus=corpus, group=re.sub(r"(?i)_(fake|real)$", "", name), people=())
