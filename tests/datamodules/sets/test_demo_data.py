import av
import cv2
import numpy as np
import pytest

from benchmarks.faces import stock_mtcnn
from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.sets.drawn import dataset
from tellframe.datamodules.sets.drawn.actor import Actor
from tellframe.datamodules.sets.drawn.filming import background, film, paste


def decode(path):
    with av.open(str(path)) as container:
        return np.stack([frame.to_ndarray(format="gray", threads=1) for frame in container.decode(video=0)])


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def noise_level(grey, where):
    return np.median(np.abs(cv2.Laplacian(grey, cv2.CV_32F))[where])


@pytest.fixture(scope="module")
def mtcnn():
    return stock_mtcnn()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo")
    dataset.generate(root, sources=6, frames=4)
    return root


@pytest.fixture
def short_films(monkeypatch):
    monkeypatch.setattr(dataset, "film", lambda seed, frames, **options: film(seed, 2, **options))


@pytest.mark.parametrize("forged", [range(0), range(1)], ids=["real", "forged"])
@pytest.mark.parametrize("seed", range(4))
def test_mtcnn_finds_one_face_at_full_and_half_size(mtcnn, seed, forged):
    rgb, _ = next(film(seed, 1, forged=forged))
    for image in (rgb, cv2.resize(rgb, (128, 96), interpolation=cv2.INTER_AREA)):
        _, probabilities = mtcnn.detect(image)
        assert len(probabilities) == 1
        assert probabilities[0] > 0.95


def test_actors_appear_where_and_as_large_as_asked(mtcnn):
    canvas = background(0, 400, 240)
    cast = [((110, 110), 130), ((310, 90), 60)]
    for seed, (centre, face_height) in enumerate(cast):
        paste(canvas, Actor(seed), 0.0, centre, face_height)
    boxes, _ = mtcnn.detect(canvas)
    for box, (centre, face_height) in zip(boxes, cast, strict=True):
        assert tuple((box[:2] + box[2:]) / 2) == pytest.approx(centre, abs=0.15 * face_height)
        assert box[3] - box[1] == pytest.approx(face_height, rel=0.2)


def test_actors_move_and_differ():
    first, later, other = (
        Actor(seed).render(time_s, (128, 96), (64, 48), 56)[0].astype(int)
        for seed, time_s in [(0, 0.0), (0, 0.5), (1, 0.0)]
    )
    assert 0.5 < np.abs(first - later).mean() < np.abs(first - other).mean()


def test_a_fake_differs_from_its_source_only_in_the_mask_of_forged_frames():
    pairs = zip(film(3, 4), film(3, 4, forged=range(1, 3), donor=9), strict=True)
    for number, ((real, empty), (fake, mask)) in enumerate(pairs):
        assert not empty.any()
        assert np.array_equal(real[mask == 0], fake[mask == 0])
        assert mask.any() == (number in (1, 2))
        if mask.any():
            assert np.abs(real.astype(int) - fake)[mask == 1].mean() > 3


def test_the_test_list_names_both_classes_and_nobody_from_training(demo):
    lines = (demo / "List_of_testing_videos.txt").read_text().splitlines()
    listed = dict(line.split()[::-1] for line in lines)
    videos = {path.relative_to(demo).as_posix() for path in demo.glob("Celeb-*/*.mp4")}
    assert len(videos) == 12
    assert set(listed) < videos
    assert sorted(listed.values()) == ["0", "0", "1", "1"]
    assert all(path.startswith("Celeb-real/") == (flag == "1") for path, flag in listed.items())

    def people(paths):
        return {person for path in paths for person in path.split("/")[1].split("_")[:-1]}

    assert not people(listed) & people(videos - set(listed))


def test_after_encoding_noise_is_missing_only_inside_the_mask(demo):
    real = decode(demo / "Celeb-real/id0_0000.mp4")
    fake = decode(demo / "Celeb-synthesis/id0_id6_0000.mp4")
    mask = decode(demo / "masks/id0_id6_0000.mp4")
    assert real.shape == fake.shape == mask.shape == (4, 192, 256)
    inside, outside = mask[-1] > 200, mask[-1] < 30
    assert noise_level(fake[-1], inside) < 0.5 * noise_level(real[-1], inside)
    assert noise_level(fake[-1], outside) == pytest.approx(noise_level(real[-1], outside), rel=0.2)


def test_the_long_video_is_forged_from_3_to_5_5_seconds(demo):
    video = decode(demo / "partly-forged.mp4")
    assert video.shape == (240, 360, 480)
    levels = np.array([noise_level(frame[150:190, 220:260], ...) for frame in video])
    assert np.flatnonzero(levels < 0.6 * np.median(levels)).tolist() == list(range(90, 165))


def test_the_seed_decides_every_byte(tmp_path, short_films):
    for name, seed in [("first", 0), ("again", 0), ("other", 1)]:
        dataset.generate(tmp_path / name, sources=2, seed=seed)
    assert contents(tmp_path / "first") == contents(tmp_path / "again") != contents(tmp_path / "other")


def test_a_finished_set_is_kept(demo):
    before = contents(demo)
    dataset.generate(demo, seed=1)
    assert contents(demo) == before


def test_a_real_celeb_df_folder_is_refused_and_untouched(tmp_path):
    (tmp_path / "List_of_testing_videos.txt").write_text("1 Celeb-real/id0_0000.mp4\n")
    (tmp_path / "README.txt").write_text("Celeb-DF\n")
    before = contents(tmp_path)
    with pytest.raises(DatasetError, match="new or empty folder"):
        dataset.generate(tmp_path)
    assert contents(tmp_path) == before


def test_too_few_sources_are_refused(tmp_path):
    with pytest.raises(DatasetError, match="sources >= 2"):
        dataset.generate(tmp_path / "demo", sources=1)


def test_an_interrupted_run_leaves_nothing(tmp_path, monkeypatch):
    def film_until_the_second_source(seed, frames, **options):
        if seed == 1:
            raise KeyboardInterrupt
        return film(seed, frames, **options)

    monkeypatch.setattr(dataset, "film", film_until_the_second_source)
    with pytest.raises(KeyboardInterrupt):
        dataset.generate(tmp_path / "demo", sources=2, frames=1)
    assert not any(tmp_path.iterdir())
