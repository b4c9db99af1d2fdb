import cv2
import numpy as np
import pytest

from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.extract import extract_faces
from tellframe.datamodules.faces.geometry import box_side, smooth
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.tracking import follow_faces
from tellframe.datamodules.video.reader import VideoReader
from tests.videos import scene, write_video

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

    look = tracking._look
    monkeypatch.setattr(tracking, "_look", lambda frame, box: None if 15 <= frame.index < 21 else look(frame, box))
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
