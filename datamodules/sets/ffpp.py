"""FaceForensics++ (Rössler et al., 2019), and FaceShifter (Li et al., 2020), which ships inside it."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError, check_choice
from tellframe.datamodules.index import SPLITS, Video
from tellframe.datamodules.video.finding import find_videos

METHODS = ("Deepfakes", "Face2Face", "FaceSwap", "NeuralTextures", "FaceShifter")
QUALITIES = ("raw", "c23", "c40")


@dataclass(kw_only=True, eq=False)
class FaceForensics(VideoDataModule):
    title = "FaceForensics++"

    methods: list[str] = field(default_factory=lambda: list(METHODS[:4]))
    eval_methods: list[str] | None = None
    quality: str = "c23"
    split_dir: Path | None = None

    def _pairs_of(self, split: str) -> list[tuple[str, str]]:
        file = Path(self.split_dir or self.root / "splits").expanduser() / f"{split}.json"
        if not file.is_file():
            raise DatasetError(
                f"No split file at {file}. Set data.root to the folder that holds original_sequences, and copy "
                "dataset/splits from github.com/ondyari/FaceForensics into it (or set data.split_dir)."
            )
        try:
            return [(a, b) for a, b in json.loads(file.read_bytes())]
        except (ValueError, TypeError) as error:
            raise DatasetError(f"{file} should be a JSON list of pairs of video ids: {error}.") from None

    def list_videos(self) -> list[Video]:
        check_choice("data.quality", self.quality, QUALITIES)
        methods = {split: self.methods if split == "train" else self.eval_methods or self.methods for split in SPLITS}
        folders = {"": f"original_sequences/youtube/{self.quality}/videos"}
        for method in methods["train"] + methods["test"]:
            check_choice("data.methods", method, METHODS)
            folders[method] = f"manipulated_sequences/{method}/{self.quality}/videos"
        found = {method: self._by_stem(folder) for method, folder in folders.items()}
        masks = {method: self._by_stem(f"manipulated_sequences/{method}/masks/videos") for method in folders}

        videos = []
        for split in SPLITS:
            for target, source in (pair for a, b in self._pairs_of(split) for pair in ((a, b), (b, a))):
                for method in ("", *methods[split]):
                    stem = f"{target}_{source}" if method else target
                    path = found[method].get(stem, self.root / folders[method] / f"{stem}.mp4")
                    videos.append(
                        Video(
                            f"{folders[method]}/{path.name}",
                            path,
                            int(bool(method)),
                            target,
                            split,
                            method,
                            original=found[""].get(target) if method else None,
                            mask=masks[method].get(stem),
                            present=stem in found[method],
                            people=(target, source) if method else (target,),
                        )
                    )
        return videos

    def _by_stem(self, folder: str) -> dict[str, Path]:
        return {path.stem: path for path in find_videos(self.root / folder)}
