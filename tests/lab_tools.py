"""Runs the lab's commands in a test."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tellframe import cli
from tests.running import COMMAND


def command(*arguments):
    """In this process, which saves the seconds that importing torch takes."""
    with patch.object(sys, "argv", ["tellframe", *map(str, arguments)]):
        cli.main()


@contextmanager
def serving(name, folder, *options, port=0):
    """Yields the link of a server on loopback, and then kills the server without warning."""
    arguments = [COMMAND, name, "serve", str(folder), "--port", str(port), *options]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[1]
        finally:
            server.kill()


def screenshot(page, name):
    """Set TELLFRAME_SCREENSHOTS to a folder to look at the pages."""
    if folder := os.environ.get("TELLFRAME_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png")
