"""Scores a data set with a checkpoint, preprocessing it as the checkpoint's training did."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from omegaconf import DictConfig, OmegaConf

from tellframe.callbacks.measures import Measures
from tellframe.checkpoint import HOW_TO_TRAIN, load_checkpoint
from tellframe.configuration import build, leaves
from tellframe.datamodules.errors import TellframeError, check_choice
from tellframe.datamodules.faces.store import sha256
from tellframe.models.detector import Detector
from tellframe.models.windows import CONTROLS
from tellframe.results import finish, run_test
from tellframe.run_folder import RunFolder, fingerprint
from tellframe.trainer import make_trainer


def evaluate(config: DictConfig, typed: Collection[str] = ()) -> dict[str, Any]:
    """Returns what metrics.json holds. The checkpoint's recipe sets each option that is not among those `typed`."""
    if not config.checkpoint:
        raise TellframeError(f"Add checkpoint=FILE to the command. {HOW_TO_TRAIN}")
    check_choice("control", config.control, (*CONTROLS, None))
    checkpoint = load_checkpoint(config.checkpoint)
    network = checkpoint.network
    if config.control == "other_source" and len(network.judged) == network.window:
        raise TellframeError("control=other_source needs a detector that predicts from source frames, as FInfer does.")
    for name, value in leaves({"data": asdict(checkpoint.recipe) | {"clip_length": checkpoint.clip_length}}):
        if name not in typed:
            OmegaConf.update(config, name, value)
    if config.data.size != checkpoint.recipe.size:
        raise TellframeError(f"This checkpoint's network takes data.size={checkpoint.recipe.size}. Leave it unset.")

    data = build(config, "data")
    data.window, data.strangers = network.window, config.control == "other_source"
    data.test_on(config.split)
    run = RunFolder(config, {"videos": fingerprint(data.splits["test"]), "checkpoint": sha256(checkpoint.path)})
    measures = Measures(data, checkpoint.calibration)
    trainer = make_trainer(config, run, measures.callbacks)
    results = run_test(trainer, Detector(network, control=config.control), measures, run)
    results["generated_data"] = checkpoint.trained_on.generated
    finish(trainer, run, results)
    return results
