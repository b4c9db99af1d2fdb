"""Networks, losses and LightningModules."""

from typing import TYPE_CHECKING

from tellframe.exports import on_first_use

__all__ = [
    "FTCN",
    "ArtifactAttention",
    "CariNet",
    "CnnGru",
    "Detector",
    "Effort",
    "Encoder",
    "FInfer",
    "FixedGaussian",
    "FrameClassifier",
    "GatedResNet",
    "GenD",
    "MagnifierModule",
    "Meso4",
    "MesoEncoder",
    "Network",
    "Optimisation",
    "PatchClassifier",
    "Rebuildable",
    "ResNet3D",
    "SharpnessAware",
    "SubspaceViTEncoder",
    "TimmEncoder",
    "ViTEncoder",
]

if TYPE_CHECKING:
    from tellframe.blueprint import Rebuildable
    from tellframe.models.artifact_attention import ArtifactAttention, FixedGaussian
    from tellframe.models.baselines import CnnGru, FrameClassifier, Meso4, ResNet3D
    from tellframe.models.carinet import CariNet
    from tellframe.models.detector import Detector, Optimisation
    from tellframe.models.effort import Effort, SubspaceViTEncoder
    from tellframe.models.encoders import Encoder, MesoEncoder, TimmEncoder, ViTEncoder
    from tellframe.models.finfer import FInfer
    from tellframe.models.ftcn import FTCN
    from tellframe.models.gated_resnet import GatedResNet
    from tellframe.models.gend import GenD
    from tellframe.models.magnifier_module import MagnifierModule
    from tellframe.models.network import Network
    from tellframe.models.patch_classifier import PatchClassifier
    from tellframe.models.sbi import SharpnessAware
else:
    __getattr__, __dir__ = on_first_use(__name__)
