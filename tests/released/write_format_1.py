"""Wrote format-1.tar.xz: one small file of each format that release 0.1.0 stores, all from generated videos.

It runs only in that release (commit 945c8e1, on Python 3.11): `python write_format_1.py ARCHIVE`.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import torch

DATA = ["data=celebdf", "data.root=videos", "data.cache=store", "data.faces.size=64", "data.workers=1"]
QUICK = ["experiment=demo", *DATA, "data.size=64", "data.batch_size=4", "trainer.precision=32-true"]
RUN = [*QUICK, "model=meso4", "data.frame_step=4", "data.clips_per_epoch=8", "trainer.max_epochs=2"]
UNTRAINED = "model.encoder.pretrained=false"
FAMILIES = {
    "ada_finfer": ["model.hidden=16"],
    "meso4": [],
    "timm": [UNTRAINED],
    "cnn_gru": [UNTRAINED, "model.window=3"],
    "resnet3d": ["model.pretrained=false", "model.window=4", "data.frame_step=4"],
    "carinet_s": [UNTRAINED],
    "carinet_s_gaussian": [UNTRAINED],
    "vit": [UNTRAINED, "model.encoder.name=test_vit"],
    "vit_patches": [UNTRAINED, "data.size=56", "data.frame_step=4"],
    "ada_vit": [UNTRAINED, "model.encoder.name=test_vit"],
    "carinet_vit": [UNTRAINED, "model.encoder.name=test_vit"],
}
VIDEO = "videos/Celeb-real/id0_0000.mp4"


def released(name):
    return import_module(f"tellframe.{name}")


def command(*arguments):
    with patch.object(sys, "argv", ["tellframe", *arguments]):
        released("cli").main()


def videos():
    released("datamodules.demo.dataset").generate(Path("videos"), sources=8, frames=16)
    shutil.rmtree("videos/masks")
    Path("videos/partly-forged.mp4").unlink()
    for path in Path("videos").glob("*/*.mp4"):
        subprocess.run(["ffmpeg", "-v", "error", "-i", path, "-crf", "26", "smaller.mp4"], check=True)
        Path("smaller.mp4").replace(path)


def shrink(source, target):
    """Large tensors repeat their first values, so that a 130 MB network compresses to a few kB."""
    saved = torch.load(source, weights_only=True)
    for tensor in saved["state_dict"].values():
        if tensor.numel() > 1024:
            tensor.copy_(tensor.flatten()[:251].repeat(tensor.numel() // 251 + 1)[: tensor.numel()].view(tensor.shape))
    torch.save(saved | {"optimizer_states": []}, target)


def checkpoints():
    Path("checkpoints").mkdir()
    for model, settings in FAMILIES.items():
        short = ["data.clips_per_epoch=4", "trainer.max_epochs=1", "test=false", "wandb.mode=disabled"]
        command("train", *QUICK, f"model={model}", *settings, *short, "run_dir=scratch")
        shrink("scratch/checkpoints/best.ckpt", file := f"checkpoints/{model}.ckpt")
        shutil.rmtree("scratch")
        command("evaluate", f"checkpoint={file}", *DATA, "wandb.mode=disabled", "run_dir=scratch")
        shutil.move("scratch/predictions.csv", f"checkpoints/{model}.csv")
        shutil.rmtree("scratch")


def runs():
    detector = released("models.detector").Detector
    step = detector.training_step

    def interrupted(self, batch):
        if self.global_step == 3:
            raise KeyboardInterrupt
        return step(self, batch)

    command("train", *RUN, "wandb.mode=disabled", "run_dir=finished")
    # In the default folder, whose name is a hash of the settings.
    with patch.object(detector, "training_step", interrupted), suppress(SystemExit):
        command("train", *RUN, "wandb.mode=disabled")
    command("evaluate", "checkpoint=finished/checkpoints/best.ckpt", *DATA, "wandb.mode=disabled", "run_dir=evaluated")
    with Path("detection.json").open("w") as file, redirect_stdout(file):
        command("detect", VIDEO, "--checkpoint", "finished/checkpoints/best.ckpt", "--json", "--report", "report")
    Path("settings.json").write_text(json.dumps({"data": DATA, "run": RUN}))


def lab():
    database = released("lab.database").Database
    command("annotate", "prepare", "annotate", *DATA, "--count", "1")
    client = released("lab.annotation_app").annotation_app(database(Path("annotate"), "annotate")).test_client()
    (clip,) = client.post("/clips", json={"person": "a"}).json
    for number, person in enumerate("aab"):
        stroke = {"id": str(number), "clip": clip["id"], "frame": 4 * number, "brush": 1, "points": [[0.3, 0.6]]}
        assert client.post("/stroke", json=stroke | {"person": person}).status_code == 200
    command("annotate", "export", "annotate", "maps")

    design = {"videos_per_class": 2, "blocks": 1, "durations_ms": [100], "split": "all", "size": 128}
    Path("study.yaml").write_text(json.dumps(design | {"conditions": ["unaided", "badge"], "aid_on": "fakes"}))
    command("study", "prepare", "study", "study.yaml", *DATA)
    client = released("lab.study_app").study_app(study := database(Path("study"), "study")).test_client()
    for wrong, person in enumerate("abc"):  # simulated answers
        while "done" not in (trial := client.post("/next", json={"person": person}).json):
            client.post("/show", json=(post := {"person": person, "trial": trial["id"]}))
            kind, place, answer = study.run("SELECT kind, place, expected FROM trials WHERE id = ?", trial["id"])[0]
            answer = "real" if kind == "test" and place <= wrong else answer
            client.post("/answer", json=post | {"answer": answer, "shown_ms": 100, "response_ms": 500})
    command("study", "analyze", "study")
    for name in ("annotate", "study"):
        with closing(sqlite3.connect(f"{name}/{name}.sqlite")) as connection, connection:
            connection.execute("UPDATE link SET token = 'not-a-secret'")


def anonymous(member):
    member.uname = member.gname = ""
    return member


def main():
    archive = Path(sys.argv[1]).absolute()
    os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")
    torch.set_num_threads(1)
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        videos()
        runs()
        lab()
        checkpoints()
        for unwanted in (Path("store/hashes"), *Path("study/results").glob("*.p[dn][fg]")):
            shutil.rmtree(unwanted) if unwanted.is_dir() else unwanted.unlink()
        with tarfile.open(archive, "w:xz") as tar:
            for path in sorted(Path().iterdir()):
                tar.add(path, filter=anonymous)


if __name__ == "__main__":
    main()
