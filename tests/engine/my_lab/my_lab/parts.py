"""A network, a data set and a callback."""

from lightning import Callback
from torch import nn

from tellframe.datamodules import Video, VideoDataModule
from tellframe.models import Network


class Tiny(Network):
    def __init__(self, width=16):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, width, 5, stride=2), nn.ReLU())
        self.head = nn.Linear(width, 1)

    @property
    def cam_layer(self):
        return self.features

    def encode(self, frames):
        return self.head(self.features(frames).mean(dim=(2, 3)))[:, 0]


class ByFolder(VideoDataModule):
    title = "my videos"

    def list_videos(self):
        return [
            Video(name=f"{folder}/{path.name}", path=path, label=label, group=path.name.partition("_")[0])
            for label, folder in enumerate(["Celeb-real", "Celeb-synthesis"])
            for path in sorted((self.root / folder).glob("*.mp4"))
        ]


class Announce(Callback):
    def on_validation_end(self, trainer, pl_module):
        print(f"my_lab saw val/video_auc {trainer.callback_metrics['val/video_auc']:.2f}")
