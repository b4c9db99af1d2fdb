"""Celeb-DF v1 and v2 (Li et al., 2020), and Celeb-DF++ (Li et al., 2025), which has a folder for each method."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.lineage import CELEB_DF
from tellframe.datamodules.sets.listing import Files, expecting, read_text

log = logging.getLogger(__name__)

PLUS_PLUS, TEST_LIST = "Celeb-DF++", "List_of_testing_videos.txt"
_LABELS = {"Celeb-real": 0, "YouTube-real": 0, "Celeb-synthesis": 1}
_V2_TEST_VIDEOS, _V2_VIDEOS = 518, 6529
_SWAP = re.compile(r"(id\d+)_(id\d+)_(\d+)")  # idA_idB_N is made from idA_N
_TALKING = re.compile(r"(id\d+)_(\d+)_.+")  # the rest names the speech, by VoxCeleb2's ids
_SCENARIOS = {"FaceSwap": _SWAP, "FaceReenact": _SWAP, "TalkingFace": _TALKING}


def _key(name: str) -> str:
    """Copies differ in the letter case of the suffix, and in what they call the folder of v2's fakes."""
    return str(PurePosixPath(name).with_suffix("")).replace("/FaceSwap/Celeb-DF/", "/FaceSwap/Celeb-DF-v2/")


def read_test_list(root: Path) -> dict[str, str]:
    """The path of each official test video, by that path without its suffix."""
    file, names = root / TEST_LIST, {}
    with expecting(file, "lines like '1 Celeb-real/a.mp4' and '0 Celeb-synthesis/b.mp4'"):
        for number, line in enumerate(read_text(file).splitlines(), 1):
            if line.strip():
                flag, name = [*line.strip().replace("\\", "/").split(maxsplit=1), ""][:2]
                label = _LABELS.get(name.partition("/")[0])
                if label is None or flag != str(1 - label):  # in this file, 1 means real
                    raise ValueError(f"line {number} is {line!r}")
                names[_key(name)] = name
        if not names:
            raise ValueError("it is empty")
    return names


@dataclass(kw_only=True, eq=False)
class CelebDF(VideoDataModule):
    """The official test list, with all other videos for training. A group is a real video and its fakes."""

    title = corpus = CELEB_DF

    def _made_from(self, key: str) -> tuple[str, tuple[str, ...], str, bool]:
        """A fake's source video, people and method, and whether it matches its source frame by frame."""
        _, *folders, stem = key.split("/")
        if not folders:
            words = stem.split("_")
            return f"{words[0]}_{words[-1]}", tuple(word for word in words if word.startswith("id")), "", True
        pattern = _SCENARIOS.get(folders[0]) if len(folders) > 1 else None
        if not (match := pattern and pattern.fullmatch(stem)):
            raise DatasetError(
                f"{self.root / key} is laid out as in neither Celeb-DF (Celeb-synthesis/id0_id1_0000.mp4) nor "
                f"{PLUS_PLUS} (Celeb-synthesis/{{FaceSwap,FaceReenact}}/<method>/id0_id1_0000.mp4, and "
                "Celeb-synthesis/TalkingFace/<method>/id0_0000_<speech>.mp4), so its source video is not known."
            )
        *people, take = match.groups()
        return f"{people[0]}_{take}", tuple(people), folders[1], folders[0] == "FaceSwap"

    def list_videos(self) -> list[Video]:
        """The videos on disk and on the test list, by name. Sets `title` to Celeb-DF++ if they are that."""
        tests, masks = read_test_list(self.root), Files(self.root, "masks")
        files = {folder: Files(self.root, folder) for folder in _LABELS}
        found = {_key(name): name for of_folder in files.values() for name in of_folder.paths}
        videos = []
        for key, name in sorted((tests | found).items()):
            folder, stem, split = key.partition("/")[0], key.rpartition("/")[2], "test" if key in tests else "train"
            if _LABELS[folder]:
                group, people, method, aligned = self._made_from(key)
                original = files["Celeb-real"].path(f"Celeb-real/{group}.mp4") if aligned else None
                mask = None if method else masks.path(f"masks/{stem}.mp4")
                more = {"people": people, "method": method, "original": original, "mask": mask}
            else:
                group, more = stem, {"people": tuple(word for word in stem.split("_") if word.startswith("id"))}
            videos.append(files[folder].video(name, _LABELS[folder], group, split, **more))
        if any(video.method for video in videos):
            self.title = PLUS_PLUS
        elif len(tests) == _V2_TEST_VIDEOS:
            self.full_size = _V2_VIDEOS
        trained = {video.group for video in videos if video.split == "train"}
        if shared := sum(v.split == "test" and v.present and v.group in trained for v in videos):
            log.warning(f"In the official split, {shared} test videos share their source video with a training one.")
        return videos
