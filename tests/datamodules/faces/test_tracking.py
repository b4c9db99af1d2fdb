from collections import defaultdict
from itertools import islice

import cv2
import numpy as np
import pytest

from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.extract import extract_faces
from tellframe.datamodules.faces.geometry import box_side, smooth
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.tracking import follow_faces
from tellframe.datamodules.faces.vetting import Vetting
from tellframe.datamodules.video.reader import VideoReader
from tests.videos import scene, write_joined, write_video

ALONE = [(1, (200, 105), 110)]


@pytest.fixture
def extract(tmp_path):
    def run(images, **settings):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        return extract_faces(write_video(folder / "in.mp4", images), folder, FaceSettings(size=64, **settings))

    return run


def centres(track):
    return track.points[:, :2].mean(axis=1)


def test_a_moving_face_is_one_smooth_track_with_landmarks(extract):
    (track,) = extract(scene(70, lambda i: [(1, (100 + 3 * i, 105), 110)])).tracks
    assert track.frames.tolist() == list(range(70))
    assert track.stretches.tolist() == [[0, 70]]
    assert np.abs(centres(track)[:, 0] - (100 + 3 * np.arange(70))).max() < 20
    assert np.abs(np.diff(centres(track), 2, axis=0)).max() < 0.5
    left_eye, right_eye, nose, mouth, _ = track.points[:, 2:].mean(axis=0)
    assert left_eye[0] < nose[0] < right_eye[0] and left_eye[1] < nose[1] < mouth[1]
    assert read_crops(track.folder, range(70)).shape == (70, 3, 64, 64)


def test_two_people_who_swap_sizes_keep_a_track_each(extract):
    entry = extract(scene(60, lambda i: [(1, (100, 105), 70 + i), (2, (300, 105), 130 - i)]))
    left, right = sorted(entry.tracks, key=lambda track: centres(track)[0, 0])
    assert centres(left)[:, 0].max() < 150 and centres(right)[:, 0].min() > 250
    assert len(left.frames) == len(right.frames) == 60
    assert box_side(left.points)[0] < box_side(right.points)[0]
    assert box_side(left.points)[-1] > box_side(right.points)[-1]


def test_a_person_who_enters_late_is_followed_from_then_on(extract):
    entry = extract(scene(80, lambda i: [(1, (100, 105), 110)] + [(2, (320, 150), 60)] * (i >= 41)))
    assert sorted((track.frames[0], track.frames[-1]) for track in entry.tracks) == [(0, 79), (41, 79)]


def test_tracks_end_at_a_cut(extract):
    entry = extract(scene(50, lambda i: [(1 + (i >= 23), (200, 105), 110)], backdrop=lambda i: int(i >= 23)))
    assert [(track.frames[0], track.frames[-1]) for track in entry.tracks] == [(0, 22), (23, 49)]


@pytest.mark.parametrize("hidden", [range(21, 23), range(18, 30)])
def test_no_stretch_crosses_the_frames_where_a_face_is_hidden(extract, hidden):
    images = list(scene(60, lambda _: [(1, (200, 105), 70)], size=(640, 360)))
    for index in hidden:
        images[index][55:155, 155:245] = 90
    (track,) = extract(images).tracks
    runs = [track.frames[start:stop].tolist() for start, stop in track.stretches if stop - start > 2]
    assert runs == [list(range(hidden.start)), list(range(hidden.stop, 60))]


def test_a_short_miss_by_the_detector_is_filled(extract, monkeypatch):
    from tellframe.datamodules.faces import tracking

    look = tracking.look
    monkeypatch.setattr(tracking, "look", lambda frame, box: None if 15 <= frame.index < 21 else look(frame, box))
    (track,) = extract(scene(50, lambda _: ALONE)).tracks
    assert track.frames.tolist() == list(range(50))
    assert len(track.stretches) == 1


def test_a_video_that_is_already_a_crop_is_found(extract):
    images = [cv2.resize(image[45:165, 145:255], (160, 160)) for image in scene(12, lambda _: ALONE)]
    assert len(extract(images).tracks) == 1


@pytest.mark.parametrize(
    ("images", "status"),
    [
        (lambda: scene(12, lambda _: []), "no_face"),
        (lambda: scene(12, lambda _: [(1, (200, 105), 22)]), "no_face"),
        (lambda: [np.zeros((16, 16, 3), np.uint8)] * 12, "no_face"),
        (lambda: scene(3, lambda _: ALONE), "too_brief"),
    ],
)
def test_no_usable_face_gives_a_reason_and_no_track(extract, images, status):
    entry = extract(images())
    assert (entry.status, entry.tracks) == (status, [])
    assert entry.reason


def test_alignment_levels_the_eyes_and_the_margin_widens_the_crop(extract):
    tilt = cv2.getRotationMatrix2D((200, 105), 18, 1)
    images = [cv2.warpAffine(image, tilt, (400, 224)) for image in scene(12, lambda _: ALONE)]

    def eye_line(**settings):
        (track,) = extract(images, **settings).tracks
        return complex(*np.linalg.solve(track.matrices[5, :2, :2], track.points[5, 3] - track.points[5, 2]))

    aligned = eye_line()
    assert abs(np.angle(aligned, deg=True)) < 5 < abs(np.angle(eye_line(align=False), deg=True))
    assert abs(eye_line(margin=1.6)) == pytest.approx(abs(aligned) / 2)


def test_smoothing_over_a_share_of_the_track_steadies_it_further(extract):
    images = list(scene(60, lambda i: [(1, (200 + 8 * np.sin(i / 4), 105), 110)]))
    usual, steadier = (extract(images, smooth_share=share).tracks[0] for share in (0, 0.6))
    assert np.abs(np.diff(centres(steadier)[:, 0])).mean() < 0.8 * np.abs(np.diff(centres(usual)[:, 0])).mean()


@pytest.mark.parametrize("length", [1, 2, 5, 40])
def test_smoothing_leaves_steady_motion_alone(length):
    points = np.arange(length)[:, None, None] * np.ones((7, 2))
    assert smooth(points, 15) == pytest.approx(points)


def test_the_tracker_holds_a_fixed_number_of_frames(tmp_path):
    read = []
    path = write_video(tmp_path / "long.mp4", [np.zeros((32, 32, 3), np.uint8)] * 600)
    frames = (read.append(frame.index) or frame for frame in VideoReader(path))
    assert max(read[-1] - frame.index for frame, _ in follow_faces(frames, FaceSettings())) < 80


@pytest.mark.parametrize("sizes", [[(400, 224), (160, 224)], [(112, 224), (640, 224)]])
def test_a_face_keeps_its_shape_and_its_track_when_the_picture_changes_shape(tmp_path, sizes):
    """In the second case the face ends up under `min_face_px` in the frame, and is far above it in its picture."""
    parts = [(list(scene(12, lambda _, x=w // 2: [(1, (x, 105), 90)], size=(w, h))), 1) for w, h in sizes]
    entry = extract_faces(write_joined(tmp_path / "joined.ts", *parts), tmp_path, FaceSettings(size=64))
    assert sorted(np.concatenate([track.frames for track in entry.tracks])) == list(range(24))
    for track in entry.tracks:
        widths, heights = (track.points[:, 1] - track.points[:, 0]).T
        assert (widths / heights).mean() == pytest.approx(0.77, abs=0.1)


def test_what_only_the_tracker_takes_for_a_face_gets_no_track(extract, monkeypatch):
    """The tracker is made to follow a patch of the backdrop, as it does a shoulder that fools O-Net."""
    box = np.array([(10, 10), (70, 80), (25, 35), (55, 35), (40, 50), (28, 65), (52, 65)], float)

    def fooled(frames, settings):
        return ((frame, faces | {99: box}) for frame, faces in follow_faces(frames, settings))

    monkeypatch.setattr("tellframe.datamodules.faces.extract.follow_faces", fooled)
    assert extract(scene(10, lambda _: [])).status == "no_face"
    (track,) = extract(scene(10, lambda _: ALONE)).tracks
    assert centres(track)[0, 0] == pytest.approx(200, abs=15)


@pytest.mark.parametrize("name", ["real-full-range.mp4", "real-mirrored.mp4"])
def test_a_shoulder_gets_no_track_beside_its_face_or_alone(samples, name):
    followed = list(follow_faces(islice(VideoReader(samples.parent / "failing-inputs" / name), 40), FaceSettings()))
    vettings = defaultdict(Vetting)
    for frame, faces in followed[::8]:
        for number, points in faces.items():
            vettings[number].check(frame.crop, points)
    face, shoulder = sorted(vettings, key=lambda number: followed[-1][1][number][0, 1])
    assert vettings[face].is_face and not vettings[shoulder].is_face


def test_a_face_that_is_found_again_is_not_traced_back_over_its_old_track(extract, monkeypatch):
    """It is lost after frame 20, and does not look the same when the search at the last frame finds it."""
    from tellframe.datamodules.faces import tracking

    look, searched = tracking.look, []

    def unsure(frame, box):
        searched.append(frame.index == 45)
        return None if frame.index > 20 and not any(searched) else look(frame, box)

    monkeypatch.setattr(tracking, "look", unsure)
    monkeypatch.setattr(tracking, "_SAME_FACE", 2)
    tracks = extract(scene(46, lambda _: ALONE)).tracks
    assert sorted(np.concatenate([track.frames for track in tracks])) == list(range(46))
