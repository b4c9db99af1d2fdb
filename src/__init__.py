"""Detect deepfake videos, and show why."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import TYPE_CHECKING

__all__ = ["Detection", "TellframeError", "detect", "detect_all", "load_checkpoint"]

if __name__ == "src":
    # Under `python -m src.train`, `tellframe` must mean this checkout, even when another one is installed.
    _here = Path(__file__).parent
    _spec = spec_from_file_location("tellframe", __file__, submodule_search_locations=[str(_here), str(_here.parent)])
    assert _spec and _spec.loader
    sys.modules["tellframe"] = module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["tellframe"])

if TYPE_CHECKING:
    from tellframe.datamodules.errors import TellframeError
    from tellframe.detection import detect, detect_all
    from tellframe.inference.checkpoint import load_checkpoint
    from tellframe.inference.verdict import Detection
else:
    from tellframe.exports import on_first_use

    __getattr__, __dir__ = on_first_use(__name__)
