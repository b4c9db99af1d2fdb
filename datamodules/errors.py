"""Errors that the user can put right. Commands print their message and no traceback."""

from collections.abc import Collection


class TellframeError(Exception):
    """Bad input or a bad setting. The message names the cause and the remedy."""


class DatasetError(TellframeError):
    """A data set is not where or how it should be."""


class VideoError(TellframeError):
    """One video cannot be used. In a batch of videos, the others go on."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(status, reason)
        self.status, self.reason = status, reason

    def __str__(self) -> str:
        return self.reason


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Raise a `TellframeError` that lists the choices, unless the option's value is among them."""
    if value not in choices:
        raise TellframeError(f"{name} cannot be {value!r}. Choose from: {', '.join(map(str, choices))}.")
