"""FaceForensics++ (Rössler et al., 2019), and FaceShifter (Li et al., 2020), which ships inside it."""

from dataclasses import dataclass, field
from pathlib import Path

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.errors import DatasetError, check_choice
from tellframe.datamodules.index import SPLITS, Video
from tellframe.datamodules.sets.lineage import FFPP
from tellframe.datamodules.sets.listing import Files, expecting, read_json

METHODS = ("Deepfakes", "Face2Face", "FaceSwap", "NeuralTextures", "FaceShifter")
QUALITIES = ("raw", "c23", "c40")
_MASKS = "manipulated_sequences/{}/masks/videos"


def read_pairs(file: Path) -> list[tuple[str, str]]:
    """The ids in one of the official split files."""
    with expecting(file, "a JSON list of pairs of video ids"):
        return [(a, b) for a, b in read_json(file)]


@dataclass(kw_only=True, eq=False)
class FaceForensics(VideoDataModule):
    """Trains on `methods`, and validates and tests on `eval_methods` if they are set, all at one `quality`."""

    title = corpus = FFPP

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
        return read_pairs(file)

    def list_videos(self) -> list[Video]:
        """Both reals of each official pair, each followed by its fakes. A group is the target video."""
        check_choice("data.quality", self.quality, QUALITIES)
        methods = {split: self.methods if split == "train" else self.eval_methods or self.methods for split in SPLITS}
        folders = {"": f"original_sequences/youtube/{self.quality}/videos"}
        for method in methods["train"] + methods["test"]:
            check_choice("data.methods", method, METHODS)
            folders[method] = f"manipulated_sequences/{method}/{self.quality}/videos"
        files = {method: Files(self.root, folder) for method, folder in folders.items()}
        masks = {method: Files(self.root, _MASKS.format(method)) for method in folders if method}

        def fake(method: str, target: str, source: str, split: str) -> Video:
            name = f"{target}_{source}.mp4"
            original = files[""].path(f"{folders['']}/{target}.mp4")
            mask = masks[method].path(f"{_MASKS.format(method)}/{name}")
            more = {"method": method, "original": original, "mask": mask, "people": (target, source)}
            return files[method].video(f"{folders[method]}/{name}", 1, target, split, **more)

        videos = []
        for split in SPLITS:
            for target, source in (pair for a, b in self._pairs_of(split) for pair in ((a, b), (b, a))):
                videos.append(files[""].video(f"{folders['']}/{target}.mp4", 0, target, split, people=(target,)))
                videos += [fake(method, target, source, split) for method in methods[split]]
        return videos
