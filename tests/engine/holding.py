"""A callback for jobs that a test is going to interrupt."""

import time
from pathlib import Path

from lightning import Callback


class HoldOnce(Callback):
    """The first job to reach its second epoch creates `marker`, and waits there to be stopped."""

    def __init__(self, marker):
        self.marker = Path(marker)

    def on_train_epoch_start(self, trainer, pl_module):
        if trainer.current_epoch == 1 and trainer.is_global_zero and not self.marker.exists():
            self.marker.touch()
            time.sleep(600)
