"""Celeb-DF v1 and v2 (Li et al., 2020)."""

import logging
from dataclasses import dataclass
from pathlib import PurePosixPath

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import Video
from tellframe.datamodules.video.finding import find_videos

log = logging.getLogger(__name__)

_LABELS = {"Celeb-real": 0, "YouTube-real": 0, "Celeb-synthesis": 1}
_V2_TEST_VIDEOS, _V2_VIDEOS = 518, 6529


def _key(name: str) -> str:
    """Copies differ in the letter case of the suffix."""
    return str(PurePosixPath(name).with_suffix(""))


@dataclass(kw_only=True, eq=False)
class CelebDF(VideoDataModule):
    title = "Celeb-DF"

    def _test_list(self) -> dict[str, str]:
        file = self.root / "List_of_testing_videos.txt"
        if not file.is_file():
            raise DatasetError(f"No test list at {file}. Set data.root to the folder that holds it.")
        names = {}
        for number, line in enumerate(file.read_text("utf-8-sig", "replace").splitlines(), 1):
            if line.strip():
                flag, name = [*line.strip().replace("\\", "/").split(maxsplit=1), ""][:2]
                label = _LABELS.get(name.partition("/")[0])
                if label is None or flag != str(1 - label):  # in this file, 1 means real
                    raise DatasetError(f"Line {number} of {file} should be like '1 Celeb-real/a.mp4', not {line!r}.")
                names[_key(name)] = name
        return names

    def list_videos(self) -> list[Video]:
        tests = self._test_list()
        paths = (path for folder in _LABELS for path in find_videos(self.root / folder))
        found = {_key(name): name for name in (path.relative_to(self.root).as_posix() for path in paths)}
        masks = {path.stem: path for path in find_videos(self.root / "masks")}
        videos = []
        for key, name in sorted((tests | found).items()):
            label, stem = _LABELS[key.partition("/")[0]], key.rpartition("/")[2]
            words = stem.split("_")
            group = f"{words[0]}_{words[-1]}" if label else stem  # idA_idB_N is made from idA_N
            original = found.get(f"Celeb-real/{group}") if label else None
            videos.append(
                Video(
                    name,
                    self.root / name,
                    label,
                    group,
                    "test" if key in tests else "train",
                    original=self.root / original if original else None,
                    mask=masks.get(stem),
                    present=key in found,
                    people=tuple(word for word in words if word.startswith("id")),
                )
            )
        if len(tests) == _V2_TEST_VIDEOS:
            self.full_size = _V2_VIDEOS
        trained = {video.group for video in videos if video.split == "train"}
        if shared := sum(v.split == "test" and v.present and v.group in trained for v in videos):
            log.warning(f"In the official split, {shared} test videos share their source video with a training one.")
        return videos
