"""Which rows of a stored video a detector is trained on."""

from dataclasses import dataclass

from tellframe.datamodules.clips.people import forged_tracks, labelled_rows
from tellframe.datamodules.clips.reading import SplitVideo
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.clips.selection import candidates, long_stretches
from tellframe.datamodules.faces.store import StoredVideo
from tellframe.datamodules.index import Video


@dataclass(frozen=True)
class TrainingRows:
    """Chooses rows under these settings."""

    recipe: Recipe
    length: int  # frames in a clip
    selection: str
    paired: bool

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
        return "fakes with several faces or shots" if crowded else "too_brief"
