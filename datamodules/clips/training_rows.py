"""Which rows of a stored video a detector is trained on."""

from contextlib import suppress
from dataclasses import dataclass

from tellframe.datamodules.clips.people import forged_tracks, labelled_rows
from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.clips.selection import candidates, long_stretches
from tellframe.datamodules.errors import DatasetError, VideoError
from tellframe.datamodules.faces.store import StoredVideo
from tellframe.datamodules.index import FrameFolder, Video
from tellframe.datamodules.video.numbering import count_gaps, frames_in, longest_clip


@dataclass(frozen=True)
class TrainingRows:
    """Chooses rows under these settings."""

    recipe: Recipe
    length: int  # frames in a clip
    selection: str
    paired: bool
    window: int  # frames in a row that the detector needs

    def pairs(self, stored: StoredVideo) -> bool:
        """Whether this fake comes beside its original."""
        return self.paired and stored.original is not None and any(stored.original.rows)

    def _tracks(self, video: Video, stored: StoredVideo) -> list[int]:
        if video.label and not self.recipe.faces.whole_frame:  # whole-frame tracks are shots, and not people
            return forged_tracks(stored, video)
        return list(range(stored.entry.track_count))

    def spans(self, video: Video, stored: StoredVideo) -> list[tuple[int, range]]:
        """Track numbers, and the rows from which clips may be drawn."""
        frame_count, spans = self.recipe.frames_covered(self.length), []
        for number in self._tracks(video, stored):
            track = stored.entry.track(number)
            within = labelled_rows(video, track)
            if self.pairs(stored) and stored.original:
                within = [range(rows.start, min(rows.stop, stored.original.rows[number])) for rows in within]
            stretches = long_stretches(track, frame_count, within)
            if self.window == 1 and isinstance(video.made_of, FrameFolder) and (stored.entry.gaps or not stretches):
                spans += [(number, rows) for rows in within if rows]
                continue
            spans += [
                (number, rows) for rows in candidates(track, stretches, frame_count, self.selection, self.recipe.zeta)
            ]
        return spans

    def why_unused(self, source: SplitVideo) -> str:
        """Why a video has no rows, in a word or few."""
        video, stored = source.video, source.stored
        if stored.entry.status != "ok":
            return stored.entry.status
        crowded = video.split == "train" and not self._tracks(video, stored)
        if crowded:
            return "fakes with several faces or shots"
        return "with gaps between their frames" if stored.entry.gaps else "too_brief"


def refuse_gaps(videos: list[Video], frame_count: int) -> None:
    """Raise a DatasetError if every video is a folder whose gaps leave no clip that long. Reads only names."""
    example = ""
    for video in (video for video in videos if video.present):
        if not isinstance(video.made_of, FrameFolder):
            return
        with suppress(VideoError):
            numbers = [number for number, _ in frames_in(video.made_of)]
            if longest_clip(numbers) >= frame_count:
                return
            if count_gaps(numbers) and not example:
                example = f"{video.name} has frames {', '.join(map(str, numbers[:4]))}{', ...' * (len(numbers) > 4)}"
    if example:
        raise DatasetError(
            f"These frames have gaps, so they are not a clip ({example}), and this detector needs {frame_count} frames "
            "in a row. Use one that judges single frames, such as model=xception, or give it the videos or every frame."
        )
