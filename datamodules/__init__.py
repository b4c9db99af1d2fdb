"""Video in, batches out."""

from typing import TYPE_CHECKING

from tellframe.exports import on_first_use

__all__ = [
    "DF40",
    "DFDC",
    "LAVDF",
    "TVIL",
    "AVDeepfake1M",
    "CelebDF",
    "DFDCPreview",
    "DeepFakeDetection",
    "DeeperForensics",
    "DeepfakeBench",
    "DeepfakeEval2024",
    "Demo",
    "FaceForensics",
    "Folder",
    "GenD",
    "KoDF",
    "LaplacianPyramid",
    "Manifest",
    "OpenFaces",
    "Several",
    "SyntheticMotionDataModule",
    "Undercover",
    "Video",
    "VideoDataModule",
    "WildDeepfake",
]

if TYPE_CHECKING:
    from tellframe.datamodules.base import VideoDataModule
    from tellframe.datamodules.index import Video
    from tellframe.datamodules.pyramid import LaplacianPyramid
    from tellframe.datamodules.sets.av_deepfake1m import AVDeepfake1M
    from tellframe.datamodules.sets.celebdf import CelebDF
    from tellframe.datamodules.sets.deeperforensics import DeeperForensics
    from tellframe.datamodules.sets.deepfake_eval import DeepfakeEval2024
    from tellframe.datamodules.sets.deepfakebench import DeepfakeBench
    from tellframe.datamodules.sets.deepfakedetection import DeepFakeDetection
    from tellframe.datamodules.sets.demo import Demo
    from tellframe.datamodules.sets.df40 import DF40
    from tellframe.datamodules.sets.dfdc import DFDC
    from tellframe.datamodules.sets.dfdcp import DFDCPreview
    from tellframe.datamodules.sets.ffpp import FaceForensics
    from tellframe.datamodules.sets.folder import Folder
    from tellframe.datamodules.sets.gend import GenD
    from tellframe.datamodules.sets.kodf import KoDF
    from tellframe.datamodules.sets.lavdf import LAVDF
    from tellframe.datamodules.sets.manifest import Manifest
    from tellframe.datamodules.sets.open_faces import OpenFaces
    from tellframe.datamodules.sets.several import Several
    from tellframe.datamodules.sets.tvil import TVIL
    from tellframe.datamodules.sets.undercover import Undercover
    from tellframe.datamodules.sets.wilddeepfake import WildDeepfake
    from tellframe.datamodules.synthetic_motion import SyntheticMotionDataModule
else:
    __getattr__, __dir__ = on_first_use(__name__)
