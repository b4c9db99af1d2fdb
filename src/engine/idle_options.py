"""Options that exist, but that would do nothing in this command or beside these other settings."""

import logging
from collections.abc import Collection

from omegaconf import DictConfig, OmegaConf

from tellframe.datamodules.errors import TellframeError

log = logging.getLogger(__name__)

# By the start of the name, with what the user may have meant.
_ONLY_IN_TRAINING = {
    "data.selection": "Did you mean data.eval_selection?",
    "data.augment": "To degrade the videos, set data.perturb.kind.",
    "data.clips_per_epoch": "To use fewer videos, set max_videos.",
    "trainer.limit_val_batches": "Did you mean trainer.limit_test_batches?",
    "trainer.precision": "Scoring is always in full precision.",
    **dict.fromkeys(
        ("data.batch_size", "data.paired", "data.self_blend", "data.forgeries", "data.rebuilt_clips"), "Leave it out."
    ),
    **dict.fromkeys(("trainer.max_epochs", "trainer.max_steps", "trainer.limit_train_batches"), "Leave it out."),
}
# Each is read only where one of the other options has, or lists, the word.
_NEEDS = {
    "optim.warmup": (("optim.schedule",), "cosine"),
    "optim.patience": (("optim.schedule",), "plateau"),
    "data.zeta": (("data.selection", "data.eval_selection"), "adaptive"),
    "data.annotations": (("data.maps",), "annotations"),
}


def only_in_training(name: str) -> bool:
    """Whether nothing but training reads the option of this dotted name."""
    return _head(name) in _ONLY_IN_TRAINING


def _head(name: str) -> str:
    return ".".join(name.split(".")[:2])


def check_typed(config: DictConfig, command: str, typed: Collection[str]) -> None:
    """Refuse a `typed` option that `command` never reads, and warn of one that the other settings leave idle.

    The second is no error, because one line of a sweep serves trials that read it and trials that do not.
    """
    for name in sorted(typed):
        if command in ("evaluate", "analyze") and only_in_training(name):
            raise TellframeError(f"Only training reads {name}. {_ONLY_IN_TRAINING[_head(name)]}")
        if command == "train" and name in _NEEDS:
            others, word = _NEEDS[name]
            if not any(word in str(OmegaConf.select(config, other)) for other in others):
                log.warning(f"{name} has no effect here: it needs {word} in {' or '.join(others)}.")
