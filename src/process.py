"""Changes to the whole process, which a command may make and the Python API may not."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tellframe.datamodules.errors import TellframeError
from tellframe.datamodules.hardware import reuse_freed_memory


@contextmanager
def as_command() -> Iterator[None]:
    """Show our log on standard error, and turn errors that the user can put right into a message."""
    logger = logging.getLogger("tellframe")
    if not logger.handlers:
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
        logger.propagate = False
    try:
        yield
    except (TellframeError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def set_up_for_scoring() -> None:
    """Reuse freed memory, and clean up when the process is told to end."""
    reuse_freed_memory()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # so that the faces on disk are deleted
