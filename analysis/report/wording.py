"""Sentences that the terminal and the report share."""

import unicodedata
from typing import Any

_CONTROLS = ("Cc", "Cs", "Zl", "Zp")  # Unicode's categories for control codes, undecodable bytes and line breaks
_REORDERING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI")  # its classes that force a direction on what follows


def printable(text: str) -> str:
    """Spells out what would move a cursor, reverse the text, or not encode. Joiners and special spaces stay."""
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in _CONTROLS or unicodedata.bidirectional(letter) in _REORDERING
        else letter
        for letter in text
    )


def training_in_words(trained_on: dict[str, Any]) -> str:
    methods = f" ({', '.join(trained_on['methods'])})" if trained_on["methods"] else ""
    blends = ", and on self-blended copies of the real ones" if trained_on["self_blended"] else ""
    videos = f"{trained_on['reals']} real and {trained_on['fakes']} fake videos"
    return f"The detector was trained on {trained_on['dataset']}: {videos}{methods}{blends}."


def rate_in_words(rate: dict[str, Any]) -> str:
    """An error rate as its counts: "1 of 12"."""
    return f"{rate['errors']} of {rate['videos']}"


def interval_in_words(rate: dict[str, Any]) -> str:
    """An error rate's interval, in percent."""
    return f"95% interval {rate['low']:.1%} to {rate['high']:.1%}"


def measured_on(threshold: dict[str, Any]) -> str:
    """The videos that a threshold's errors were counted on, as a phrase."""
    if threshold["measured_on"] == "test":
        return "that data set's test videos"
    if threshold["measured_on"] == "self_blend":
        return "the validation videos, with self-blended copies standing in for fakes (no real forgery was scored)"
    return "the validation videos on which the threshold was chosen, which flatter it"


def threshold_in_words(threshold: dict[str, Any]) -> str:
    alarms, misses = threshold["false_alarms"], threshold["misses"]
    return (
        f"It flags scores above {threshold['p_fake']:.2f}. On {measured_on(threshold)}, it flagged "
        f"{rate_in_words(alarms)} real videos ({interval_in_words(alarms)}) and missed {rate_in_words(misses)} "
        f"fakes ({interval_in_words(misses)}). Expect more errors on other footage."
    )
