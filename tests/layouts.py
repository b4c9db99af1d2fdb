"""A miniature of each data set, laid out as it is downloaded. Each function is named for its file in configs/data."""

import io
import json
import tarfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import cv2

from tellframe.datamodules.video.reader import VideoReader
from tellframe.datamodules.video.writer import VideoWriter
from tellframe.engine.configuration import build
from tests.running import compose

FFPP_REALS = "original_sequences/youtube/c23/videos"
FFPP_PAIRS = {"train": ("000", "003"), "val": ("010", "011"), "test": ("020", "021")}


def data_module(name, root, *settings):
    return build(compose("evaluate", f"data={name}", f"data.root='{root}'", *settings), "data")


def write_losslessly(path, images):
    with VideoWriter(path, *images[0].shape[1::-1], qp="0", preset="ultrafast") as writer:
        for image in images:
            writer.write(image)
    return path


@dataclass
class Miniature:
    """Every real is a copy of one video and every fake of another, so the store has two entries to make."""

    root: Path
    real: Path
    fake: Path
    expected: dict = field(default_factory=dict)  # by name: label, and the split that the data set names
    settings: list = field(default_factory=list)

    def write(self, name, content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def video(self, name, label, split=None, listed=True):
        self.write(name, (self.fake if label else self.real).read_bytes())
        self.write(Path(name).with_name(f"._{Path(name).name}"), b"macOS")
        if listed:
            self.expected[name] = label, split

    def frames(self, name, label, split=None, listed=True, numbers=range(0, 16, 2)):
        """A folder of face crops, named by their frame's number. Returns their paths, unsorted."""
        for number in numbers:
            self.write(f"{name}/{number:03}.png", _crops(self.fake if label else self.real)[number])
        if listed:
            self.expected[name] = label, split
        return [f"{name}/{number:03}.png" for number in reversed(numbers)]


@cache
def _crops(video):
    return [cv2.imencode(".png", frame.rgb()[26:154:2, 64:192:2, ::-1])[1].tobytes() for frame in VideoReader(video)]


def celebdf(m):
    for person in range(4):
        split = "test" if person == 0 else "train"
        m.video(f"Celeb-real/id{person}_0000.mp4", 0, split)
        m.video(f"Celeb-synthesis/id{person}_id9_0000.MP4", 1, split)
    m.video("YouTube-real/00000.mp4", 0, "train")
    m.write("List_of_testing_videos.txt", "1 Celeb-real/id0_0000.mp4\r\n0  Celeb-synthesis/id0_id9_0000.mp4 \r\n\r\n")


def folder(m):
    for name in ("a b", "é", "sub/c", "d"):
        m.video(f"Real/{name}.mp4", 0)
        m.video(f"fake/{name}.MOV", 1)


def manifest(m):
    folder(m)
    m.write("list.csv", "path,label\n" + "".join(f"{name},{label}\n" for name, (label, _) in m.expected.items()))
    m.settings = [f"data.manifest='{m.root / 'list.csv'}'"]


def _faceforensics(m, methods, reals=True):
    for split, (a, b) in FFPP_PAIRS.items():
        m.write(f"splits/{split}.json", [[a, b]])
        for target, source in ((a, b), (b, a)):
            m.video(f"{FFPP_REALS}/{target}.mp4", 0, split, reals)
            for method in ("Deepfakes", "Face2Face", "FaceSwap", "NeuralTextures", "FaceShifter"):
                m.video(f"manipulated_sequences/{method}/c23/videos/{target}_{source}.mp4", 1, split, method in methods)


def ffpp(m):
    _faceforensics(m, ("Deepfakes", "Face2Face", "FaceSwap", "NeuralTextures"))


def faceshifter(m):
    _faceforensics(m, ("FaceShifter",))


def undercover(m):
    _faceforensics(m, (), reals=False)
    rows = "dataset,video_name,total_frames,fake_start,fake_end\n"
    for split, (a, b) in FFPP_PAIRS.items():
        rows += f"Deepfakes,{a}_{b},16,14,4\n"  # the wrong way round, as in the real file
        m.expected[f"manipulated_sequences/Deepfakes/c23/videos/{a}_{b}.mp4"] = 1, split
        m.expected[f"{FFPP_REALS}/{a}.mp4"] = 0, split
    m.write("undercover/temporal_rand_one_segment_gt.csv", rows)
    m.settings = ["data.with_originals=true"]


def deepfakedetection(m):
    for actor in ("01", "02", "03", "04"):
        m.video(f"original_sequences/actors/c23/videos/{actor}__kitchen_pan.mp4", 0)
        m.video(f"manipulated_sequences/DeepFakeDetection/c23/videos/{actor}_11__kitchen_pan__4OJNJLOO.mp4", 1)
    m.video(f"{FFPP_REALS}/000.mp4", 0, listed=False)


def deeperforensics(m):
    for split, (target, _) in FFPP_PAIRS.items():
        m.write(f"lists/splits/{split}.txt", f"{target}_M1{target}.mp4\n")
        m.video(f"manipulated_videos/end_to_end/{target}_M1{target}.mp4", 1, split)
        m.video(f"manipulated_videos/end_to_end_level_1/{target}_M1{target}.mp4", 1, listed=False)
        m.video(f"{FFPP_REALS}/{target}.mp4", 0, split)
    m.video("source_videos/M101/light_uniform/M101_light_uniform_camera_front.mp4", 0, listed=False)


def dfdc(m):
    for part in range(3):
        real, fake = f"real{part}.mp4", f"fake{part}.mp4"
        facts = {real: {"label": "REAL", "split": "train"}, fake: {"label": "FAKE", "split": "train", "original": real}}
        m.write(f"dfdc_train_part_{part}/metadata.json", facts)
        m.video(f"dfdc_train_part_{part}/{real}", 0)
        m.video(f"dfdc_train_part_{part}/{fake}", 1)
    m.write("train_sample_videos/metadata.json", facts)
    m.video(f"train_sample_videos/{real}", 0, listed=False)
    m.video(f"train_sample_videos/{fake}", 1, listed=False)
    m.write("validation/labels.csv", "filename,label\nv0.mp4,0\nv1.mp4,1\n")
    m.write("test/metadata.json", {"t0.mp4": {"is_fake": 0}, "t1.mp4": {"is_fake": 1}})
    for label in (0, 1):
        m.video(f"validation/v{label}.mp4", label, "val")
        m.video(f"test/t{label}.mp4", label, "test")


def dfdcp(m):
    facts = {}
    for person, split in enumerate(("train", "train", "train", "test"), 100):
        real, fake = f"original_videos/{person}/{person}_A_001.mp4", f"method_A/7/7_{person}_A/7_{person}_A_001.mp4"
        facts[real] = {"label": "real", "set": split, "target_id": str(person), "swapped_id": None}
        facts[fake] = {"label": "fake", "set": split, "target_id": str(person), "swapped_id": "7"}
        m.video(real, 0, split)
        m.video(fake, 1, split)
    m.write("dataset.json", facts)


def kodf(m):
    for person, method in enumerate(("dfl", "dffs", "fsgan", "fo", "audio-driven")):
        m.video(f"original_videos/{person}/{person}_001.mp4", 0)
        m.video(f"synthesized_videos/{method}/20200901/{person}/{person}_9_1_0010.mp4", 1)


def lavdf(m):
    facts = []
    for folder_name, split in (("train", "train"), ("dev", "val"), ("test", "test")):
        for number, (video, audio) in enumerate([(False, False), (True, True), (False, True)]):
            m.video(name := f"{folder_name}/{number}.mp4", int(video), split)
            source = f"{folder_name}/0.mp4" if number else None
            changes = {"modify_video": video, "modify_audio": audio, "fake_periods": [[0.1, 0.5]] if number else []}
            facts.append({"file": name, "split": folder_name, "original": source, **changes})
    m.write("metadata.min.json", facts)


def tvil(m):
    facts = {}
    for number, (folder_name, split) in enumerate((("train", "train"), ("valid", "val"), ("test", "test"))):
        for label in (0, 1):
            name = f"522ea1a89{number}_{label}.mp4"
            facts[name] = {"file": name, "split": folder_name, "duration": 0.53, "fake_periods": [[0.1, 0.5]] * label}
            m.video(f"videos/{folder_name}/{name}", label, split)
    m.write("annotations/metadata.json", facts)


def tar_of(images, mode="w:gz"):
    """The bytes of an archive of RGB images, given by name."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as tar:
        for name, image in images.items():
            data = cv2.imencode(".png", image[..., ::-1])[1].tobytes()
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def wilddeepfake(m):
    for label, kind in enumerate(("real", "fake")):
        crops = [frame.rgb()[26:154:2, 64:192:2] for frame in VideoReader(m.fake if label else m.real)]
        archive = tar_of({f"1/{kind}/5/{n}.png": crop for n, crop in enumerate(crops)}, "w" if label else "w:gz")
        for number, split in enumerate(("train", "train", "test")):
            m.write(f"{kind}_{split}/{number}.tar.gz", archive)
            m.expected[f"{kind}_{split}/{number}.tar.gz/1/{kind}/5"] = label, split


def deepfakebench(m):
    """Its Celeb-DF: the test videos are listed under every split, with the paths of its authors' Windows machine."""
    labels = {name: {"train": {}, "val": {}, "test": {}} for name in ("CelebDFv2_real", "CelebDFv2_fake")}
    for person in range(4):
        videos = f"Celeb-real/frames/id{person}_0000", f"Celeb-synthesis/frames/id{person}_id9_0000"
        for label, (video, (kind, splits)) in enumerate(zip(videos, labels.items(), strict=True)):
            paths = m.frames(f"rgb/Celeb-DF-v2/{video}", label, "train" if person else "test")
            paths = [path.replace("rgb", "D:/data").replace("/", "\\") for path in paths]
            for split in ["train"] if person else splits:
                splits[split][Path(video).name] = {"label": kind, "frames": paths}
    m.write("dataset_json/Celeb-DF-v2.json", {"Celeb-DF-v2": labels})
    m.write(
        "rgb/Celeb-DF-v2/List_of_testing_videos.txt", "1 Celeb-real/id0_0000.mp4\n0 Celeb-synthesis/id0_id9_0000.mp4"
    )


def gend(m):
    for split, (a, b) in FFPP_PAIRS.items():
        for source, name in (("real", a), ("DF", f"{a}_{b}"), ("NT", f"{b}_{a}")):
            paths = m.frames(f"datasets/FF/{source}/{name}", int(source != "real"), split)
            m.write(f"config/datasets/FF/{split}/{source}.txt", "\r\n".join(paths) + "\r\n")


def df40(m):
    reals = "FaceForensics++/original_sequences/youtube/c23/frames"
    for target in ("000", "004", "006"):
        m.frames(f"DF40_train/simswap/simswap/frames/{target}_003", 1, "train")
        m.frames(f"{reals}/{target}", 0, "train")
    m.frames("DF40/simswap/ff/frames/020_021", 1, "test")
    m.frames(f"{reals}/020", 0, "test")
    m.frames("DF40/simswap/cdf/frames/id0_id9_0000", 1, "test")
    m.frames("Celeb-DF-v2/Celeb-real/frames/id0_0000", 0, "test")
    m.frames("DF40/heygen/heygen_new/fake/frames/a", 1, "test")
    m.frames("DF40/heygen/heygen_new/real/a", 0, "test")
    for stills, label in (("DiT/cdf/Fake_from_Celeb-real/id0_0000", 1), ("stargan/fake/fake", 1), ("stargan/real", 0)):
        m.expected |= dict.fromkeys(m.frames(f"DF40/{stills}", label, listed=False, numbers=(1, 2)), (label, "test"))


def av_deepfake1m(m):
    kinds = {"real": "real", "real_video_fake_audio": "audio_modified", "fake_video_real_audio": "visual_modified"}
    rows = {"train": [], "val": []}
    for part, speaker, split in (("train", 1, "train"), ("train", 2, "train"), ("val", 3, "test")):
        for name, kind in kinds.items():
            file, label = f"id0000{speaker}/21Uxsk56VDQ/00001/{name}.mp4", int(kind == "visual_modified")
            m.video(f"{part}/{file}", label, split)
            segments = {"visual_fake_segments": [[0.1, 0.5]] * label, "audio_fake_segments": [[0, 0.2]] * (1 - label)}
            rows[part].append({"file": file, "split": part, "modify_type": kind, **segments})
    for part, facts in rows.items():
        m.write(f"{part}_metadata.json", facts)


def deepfake_eval_2024(m):
    rows = "Filename,Date,Video Ground Truth,Audio Ground Truth,Finetuning Set\nunsure.mp4,,Unknown,Fake,test\n"
    for number, split in enumerate(("Train", "train", "train", "TEST")):
        for label, word in enumerate(("Real", "fake")):
            m.video(f"video-data/{number}-{label}.mp4", label, split.lower())
            rows += f"{number}-{label}.MP4,2024-01-0{number + 1},{word},Fake,{split}\n"
    m.video("video-data/unsure.mp4", 0, listed=False)
    m.write("video-metadata-publish.csv", rows)
