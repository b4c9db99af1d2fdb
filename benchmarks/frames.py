"""Times reading folders of frames beside a plain PIL loader, and each new reader at two sizes. Prints tables."""

import argparse
import itertools
import json
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from PIL import Image

from benchmarks.timing import cpu_seconds
from tellframe.analysis.tables import markdown
from tellframe.datamodules import DF40, AVDeepfake1M, DeepfakeBench, DeepfakeEval2024, Folder, GenD, Several
from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.datamodules.hardware import reuse_freed_memory
from tellframe.datamodules.index import SPLITS, FrameFolder
from tellframe.datamodules.video.frame_folders import frame_files
from tellframe.datamodules.video.reader import VideoReader

_FRAMES, _CLIP, _REPEATS = 32, 8, 5


def _pictures(video: Path, store: FaceStore, cropped: bool) -> dict[int, np.ndarray]:
    """Evenly spaced face crops, as DeepfakeBench has them, or the first whole frames."""
    if not cropped:
        return {frame.index: frame.rgb() for frame in itertools.islice(VideoReader(video), _FRAMES)}
    track = store.add(Job(video)).entry.track(0)
    rows = {int(track.frames[row]): row for row in np.linspace(0, len(track.frames) - 1, _FRAMES, dtype=int)}
    wanted = (frame for frame in VideoReader(video) if frame.index in rows)
    return {frame.index: frame.crop(track.matrices[rows[frame.index]], (256, 256), cubic=True) for frame in wanted}


def _with_pil(clips: list[list[Path]]) -> None:
    for files in clips:
        torch.from_numpy(np.stack([np.asarray(Image.open(file).convert("RGB")) for file in files]))


def _from_store(clips: list[tuple[Path, range]]) -> None:
    for folder, rows in clips:
        read_crops(folder, rows)


def reading(videos: list[Path], scratch: Path) -> Iterator[list[str]]:
    """Both loaders give the same clips of 8 frames as uint8 tensors, on one core, from files that the system holds."""
    store = FaceStore(scratch / "store", FaceSettings())
    for cropped, suffix in itertools.product((True, False), ("png", "jpg")):
        folders = [FrameFolder(scratch / f"{cropped}-{suffix}-{number}", cropped) for number in range(len(videos))]
        for video, footage in zip(videos, folders, strict=True):
            footage.folder.mkdir()
            for number, picture in _pictures(video, store, cropped).items():
                cv2.imwrite(footage.folder / f"{number:03}.{suffix}", picture[..., ::-1])
        start = time.process_time()
        tracks = [store.add(Job(footage)).entry.track(0) for footage in folders]
        first_s, plain, ours = time.process_time() - start, [], []
        for footage, track in zip(folders, tracks, strict=True):
            files = frame_files(footage)
            for row in range(0, len(track.frames) - _CLIP + 1, _CLIP):
                plain.append([files[frame] for frame in track.frames[row : row + _CLIP]])
                ours.append((track.folder, range(row, row + _CLIP)))
        rounds = [
            [cpu_seconds(partial(_with_pil, plain)), cpu_seconds(partial(_from_store, ours))] for _ in range(_REPEATS)
        ]
        pil_ms, our_ms = np.min(rounds, axis=0) * 1e3 / (_CLIP * len(ours))
        first_ms = first_s * 1e3 / sum(len(frame_files(footage)) for footage in folders)
        kind = f"{'256 px crops' if cropped else 'whole frames'}, {suffix.upper()}"
        yield [kind, f"{pil_ms:.2f}", f"{our_ms:.2f}", f"{pil_ms / our_ms:.1f}x", f"{first_ms:.1f}"]


def _write(file: Path, text: str = "") -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def _lay_out(root: Path, count: int) -> dict[str, Callable[[], VideoDataModule]]:
    """That many videos of 32 empty frames. The layouts share them through links."""
    bench = {name: {split: {} for split in SPLITS} for name in ("set_real", "set_fake")}
    lists, rows, sheet = {}, [], "Filename,Video Ground Truth,Finetuning Set\n"
    for number in range(count):
        kind, split = ("real", "fake")[number % 2], SPLITS[number // 2 % 3]
        frames = [f"datasets/set/{kind}/v{number}/{10 * frame:03}.png" for frame in range(_FRAMES)]
        _write(root / frames[0])
        for frame in frames[1:]:
            os.link(root / frames[0], root / frame)
        bench[f"set_{kind}"][split][f"v{number}"] = {"label": f"set_{kind}", "frames": frames}
        lists.setdefault(f"config/datasets/set/{split}/{kind}.txt", []).extend(frames)
        _write(root / f"val/id{number}/clip/00001/{kind}.mp4")
        change = {"modify_type": ("real", "visual_modified")[number % 2], "visual_fake_segments": [[0, 1]]}
        rows.append({"file": f"id{number}/clip/00001/{kind}.mp4", **change})
        _write(root / f"video-data/{number}.mp4")
        sheet += f"{number}.mp4,{kind},{'test' if split == 'test' else 'train'}\n"
    texts = {"dataset_json/set.json": json.dumps({"set": bench}), "val_metadata.json": json.dumps(rows)}
    for name, text in (texts | {name: "\n".join(paths) for name, paths in lists.items()}).items():
        _write(root / name, text)
    _write(root / "video-metadata-publish.csv", sheet)
    (root / "df40").mkdir()
    (root / "df40/heygen").symlink_to(root / "datasets/set")
    return {
        "folder": lambda: Folder(root / "datasets/set"),
        "deepfakebench": lambda: DeepfakeBench(root),
        "gend": lambda: GenD(root),
        "df40": lambda: DF40(root / "df40"),
        "av_deepfake1m": lambda: AVDeepfake1M(root),
        "deepfake_eval_2024": lambda: DeepfakeEval2024(root),
        "several (the first three)": lambda: Several(
            {"a": Folder(root / "datasets/set"), "b": DeepfakeBench(root), "c": GenD(root)}
        ),
    }


def _timed(work: Callable[[], object]) -> str:
    """With the CPU time of its workers."""
    start, clock = sum(os.times()[:4]), time.perf_counter()
    work()
    return f"{sum(os.times()[:4]) - start:.1f} ({time.perf_counter() - clock:.1f})"


def listing(counts: list[int], scratch: Path) -> Iterator[list[str]]:
    """From the files to the three splits."""
    sizes = [_lay_out(scratch / f"list{count}", count) for count in counts]
    for name in sizes[0]:
        yield [f"list and split, {name}", *(_timed(lambda make=readers[name]: make().splits) for readers in sizes)]


def storing(video: Path, counts: list[int], scratch: Path) -> Iterator[list[str]]:
    """Folders of 32 crops, which differ in one frame, through one worker."""
    pictures, first, again = _pictures(video, FaceStore(scratch / "store", FaceSettings()), cropped=True), [], []
    (model := scratch / "model").mkdir()
    for number, picture in pictures.items():
        cv2.imwrite(model / f"{number}.png", picture[..., ::-1])
    for count in counts:
        for number in range(count):
            (folder := scratch / f"set{count}/real/{number}").mkdir(parents=True)
            cv2.imwrite(folder / "0.png", np.roll(pictures[min(pictures)], divmod(number, 256), (0, 1)))
            for file in model.glob("[!0]*.png"):
                os.link(file, folder / file.name)
        data = Folder(scratch / f"set{count}", cache=scratch / f"store{count}", cropped=True, workers=1)
        first.append(_timed(work := partial(data.fill_store, data.listed, False)))
        again.append(_timed(work))
    yield from (["fill the store", *first], ["find it full", *again])


def main() -> None:
    """Print the tables of docs/deepfakebench.md."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.frames", description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path, help="videos of a face")
    parser.add_argument("--listed", type=int, default=0, help="also list this many videos, and ten times as many")
    parser.add_argument("--stored", type=int, default=0, help="also store this many folders, and ten times as many")
    given = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    reuse_freed_memory()  # as our commands do; PIL gains from it too
    with TemporaryDirectory() as name:
        header = ["CPU ms a frame", "PIL", "tellframe", "Ratio", "First pass, once"]
        print(markdown([header, *reading(given.videos, scratch := Path(name))]), flush=True)
        for count, stage in ((given.listed, listing), (given.stored, partial(storing, given.videos[0]))):
            if count:
                header = ["CPU s (wall s)", f"{count} videos", f"{10 * count} videos"]
                print(markdown([header, *stage([count, 10 * count], scratch)]), flush=True)


if __name__ == "__main__":
    main()
