"""TVIL (Zhang et al., 2023): objects removed by inpainting for part of a video. It shows no faces."""

import logging
import re
from dataclasses import dataclass, field
from typing import Any

from tellframe.datamodules.base import VideoDataModule
from tellframe.datamodules.index import Video
from tellframe.datamodules.sets.listing import Files, expecting, periods, read_json

log = logging.getLogger(__name__)

_SPLITS = {"train": "train", "valid": "val", "test": "test"}
_YOUTUBE_VOS_ID = re.compile(r"[0-9a-f]{10}")


@dataclass(kw_only=True, eq=False)
class TVIL(VideoDataModule):
    """Partly forged videos with official splits, for a detector of whole frames."""

    title = "TVIL"
    rows_for_missing = False

    faces: dict[str, Any] = field(default_factory=lambda: {"whole_frame": True})

    def list_videos(self) -> list[Video]:
        """Every entry of annotations/metadata.json. A video is fake if it has forged periods."""
        if not self.recipe.faces.whole_frame:
            log.warning("TVIL shows no faces. It needs a detector that was trained with data.faces.whole_frame=true.")
        file, videos = self.root / "annotations" / "metadata.json", []
        with expecting(file, "a JSON object whose values have file, split and fake_periods"):
            files = Files(self.root)
            for facts in read_json(file).values():
                name, split = facts["file"], facts["split"].lower()
                places = [f"{top}{folder}{name}" for folder in (f"{split}/", "") for top in ("", "videos/")]
                source, segments = _YOUTUBE_VOS_ID.search(name), periods(facts["fake_periods"])
                place, label = next(filter(files.find, places), places[0]), int(bool(segments))
                group = source[0] if source else place
                videos.append(files.video(place, label, group, _SPLITS[split], segments=segments))
        return videos
