"""Detect deepfake videos, and show why."""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

if __name__ == "src":
    # Under `python -m src.train`, `tellframe` must mean this checkout, even when another one is installed.
    _here = Path(__file__).parent
    _spec = spec_from_file_location("tellframe", __file__, submodule_search_locations=[str(_here), str(_here.parent)])
    assert _spec and _spec.loader
    sys.modules["tellframe"] = module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["tellframe"])
