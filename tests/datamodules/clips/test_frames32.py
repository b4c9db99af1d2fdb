import numpy as np
import pytest

from tellframe.datamodules.clips.protocols import evenly_spaced
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.faces.entry import StoreEntry, Track, track_folder
from tellframe.datamodules.faces.store import StoredVideo
from tests.layouts import data_module


def stored_video(folder, *tracks):
    """Each track is its frames and the side of its box."""
    for number, (frames, side) in enumerate(tracks):
        frames, count = np.array(frames), len(frames)
        edges = [0, *np.flatnonzero(np.diff(frames) > 1) + 1, count]
        points = np.tile([[0, 0], *[[side, side]] * 6], (count, 1, 1))
        track_folder(folder, number).mkdir()
        rest = np.zeros((count, 3, 3)), np.zeros(count), np.ones(count), np.column_stack([edges[:-1], edges[1:]])
        Track(track_folder(folder, number), frames, frames / 25, points, *rest).save()
    return StoredVideo(StoreEntry(folder, track_count=len(tracks)))


@pytest.mark.parametrize("count", [5, 32, 63, 300])
def test_frames_are_those_that_the_field_takes(count, tmp_path):
    spans = evenly_spaced(stored_video(tmp_path, (range(count), 50)), Recipe(frame_step=3, eval_selection="first"), 1)
    assert [row for _, rows in spans for row in rows] == sorted(set(np.linspace(0, count - 1, 32, dtype=int)))


def test_clips_follow_the_larger_face_through_shots_and_cross_no_gap(tmp_path):
    stored = stored_video(tmp_path, (range(100), 40), ([*range(50), *range(60, 100)], 90), (range(100, 200), 60))
    spans = evenly_spaced(stored, Recipe(frame_step=2), 4)
    clips = [(number, stored.entry.track(number).frames[rows]) for number, rows in spans]
    assert len(clips) == 32
    assert all(np.diff(frames).tolist() == [2, 2, 2] for _, frames in clips)
    assert all(44 <= frames[0] < 60 for number, frames in clips if number == 0)
    assert (min(frames[0] for _, frames in clips), max(frames[-1] for _, frames in clips)) == (0, 199)


def test_the_protocol_reaches_the_data_and_single_frames_come_as_one_chunk(mini):
    data = data_module("celebdf", mini, "data.faces.size=64", "protocol=frames32")
    data.setup("test")
    assert {len(source.spans) for source in data.sources["test"]} == {16}
    assert [chunk.rows for chunk in data.test_dataloader()] == [list(range(16))] * 6
    assert {video.dataset for video in data.splits["test"]} == {"Celeb-DF"}
    with pytest.raises(TellframeError, match="frames32"):
        data_module("celebdf", mini, "protocol=frames16")
