"""Sentences that the terminal and the report share."""

import unicodedata
from typing import Any

VERDICTS = {"fake": "Likely fake", "real": "Likely real", "inconclusive": "Inconclusive", "error": "Could not be read"}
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
    """One sentence on what a detector learned from."""
    methods = f" ({', '.join(trained_on['methods'])})" if trained_on["methods"] else ""
    name = f"tellframe's detector {trained_on['version']}" if trained_on.get("version") else "The detector"
    fakes = f" and {trained_on['fakes']} fake videos{methods}" if trained_on["fakes"] else " videos or photographs"
    forged = ", and on forged copies of the real ones" if trained_on["self_blended"] else ""
    return f"{name} was trained on {trained_on['dataset']}: {trained_on['reals']} real{fakes}{forged}."


def rate_in_words(rate: dict[str, Any]) -> str:
    """An error rate as its counts: "1 of 12"."""
    return f"{rate['errors']} of {rate['videos']}"


def interval_in_words(rate: dict[str, Any]) -> str:
    """An error rate's interval, in percent."""
    return f"95% interval {rate['low']:.1%} to {rate['high']:.1%}"


def measured_on(threshold: dict[str, Any], medium: str = "video") -> str:
    """The videos that a threshold's errors were counted on, as a phrase."""
    if medium == "photograph":
        return f"single frames of {measured_on(threshold)}"
    if threshold["measured_on"] == "test":
        return "that data set's test videos"
    if threshold["measured_on"] == "calibration":
        return "the videos on which it was calibrated again, which flatter its thresholds"
    if threshold["measured_on"] == "benchmark":
        return "held-out videos of public deepfake data sets, whose fakes are mostly older face swaps"
    if threshold["measured_on"] == "self_blend":
        return "its validation faces, with forged copies standing in for fakes (no real deepfake was scored)"
    return "the validation videos on which the thresholds were chosen, which flatter them"


def threshold_in_words(threshold: dict[str, Any], medium: str = "video") -> str:
    """The thresholds of a verdict on a video or a photograph, and how often they were wrong."""
    photo = medium == "photograph"
    if photo and not threshold["measured_on"]:
        return "Its errors on single frames were never measured, so it gives no verdict on a photograph."
    alarms, misses, cleared = (threshold[name] for name in ("false_alarms", "misses", "cleared_fakes"))
    return (
        f"{'In a photograph, it' if photo else 'It'} calls scores above {threshold['p_fake']:.2f} fake, and those up "
        f"to {threshold['real_p_fake']:.2f} real. On {measured_on(threshold, medium)}, "
        f"it called {rate_in_words(alarms)} reals fake ({interval_in_words(alarms)}) and "
        f"{rate_in_words(cleared)} fakes real ({interval_in_words(cleared)}), and left "
        f"{misses['errors'] - cleared['errors']} more fakes inconclusive. Expect more errors on other footage."
    )
