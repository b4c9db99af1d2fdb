"""Reads DeepfakeBench's folders of frames where its JSON files are not at hand, by each data set's own lists."""

from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from tellframe.datamodules.index import SPLITS
from tellframe.datamodules.sets.celebdf import read_test_list
from tellframe.datamodules.sets.dfdc import labels_in
from tellframe.datamodules.sets.ffpp import METHODS, read_pairs
from tellframe.datamodules.sets.listing import expecting, read_json

Row = tuple[Path, int, str | None]  # a video's folder, label and split

# The names of its JSON files that are parts of FaceForensics++, with their methods.
FFPP_PARTS = {
    "FaceForensics++": METHODS[:4],
    **{name: (method,) for name, method in zip(("FF-DF", "FF-F2F", "FF-FS", "FF-NT"), METHODS, strict=False)},
    "FaceShifter": ("FaceShifter",),
    "DeepFakeDetection": ("DeepFakeDetection",),
}


def _videos(parent: Path) -> list[Path]:
    return sorted(parent.glob("frames/[!.]*/"))


def ffpp_splits(folder: Path) -> dict[str, str]:
    """The official split of each FaceForensics++ id, from the three lists in `folder` or its `splits`."""
    lists = folder / "splits" if (folder / "splits").is_dir() else folder
    return {id_: split for split in SPLITS for pair in read_pairs(lists / f"{split}.json") for id_ in pair}


def ffpp_rows(folder: Path, part: str, quality: str) -> Iterator[Row]:
    """The reals and the fakes of one of `FFPP_PARTS`."""
    actors = part == "DeepFakeDetection"
    splits = {} if actors else ffpp_splits(folder)
    reals = f"original_sequences/{'actors' if actors else 'youtube'}"
    for parent in (reals, *(f"manipulated_sequences/{method}" for method in FFPP_PARTS[part])):
        for video in _videos(folder / parent / quality):
            yield video, int(parent != reals), splits.get(video.name.partition("_")[0])


def _celebdf(folder: Path) -> Iterator[Row]:
    tests = read_test_list(folder)
    for parent in ("Celeb-real", "YouTube-real", "Celeb-synthesis"):
        for video in _videos(folder / parent):
            yield video, int("real" not in parent), "test" if f"{parent}/{video.name}" in tests else "train"


def _dfdc(folder: Path) -> Iterator[Row]:
    for parent in (folder / "test", *sorted(folder.glob("train/*/"))):
        if (parent / "frames").is_dir():
            for name, label, _ in labels_in(parent):
                if (video := parent / "frames" / PurePosixPath(name).stem).is_dir():
                    yield video, label, "test" if parent.parent == folder else "train"


def _dfdcp(folder: Path) -> Iterator[Row]:
    with expecting(file := folder / "dataset.json", "a JSON object that gives each path a label and a set"):
        for name, facts in read_json(file).items():
            if (video := folder / name.partition("/")[0] / "frames" / PurePosixPath(name).stem).is_dir():
                yield video, ("real", "fake").index(facts["label"]), SPLITS[SPLITS.index(facts["set"])]


def _uadfv(folder: Path) -> Iterator[Row]:
    for label, parent in enumerate(("real", "fake")):
        yield from ((video, label, None) for video in _videos(folder / parent))


OTHERS: dict[str, Callable[[Path], Iterator[Row]]] = {
    "Celeb-DF-v1": _celebdf,
    "Celeb-DF-v2": _celebdf,
    "DFDC": _dfdc,
    "DFDCP": _dfdcp,
    "UADFV": _uadfv,
}
