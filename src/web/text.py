"""Comparing what people type."""

import unicodedata


def folded(name: str) -> str:
    """What all spellings of a name share, whatever their letter case, spacing and encoding of accents."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
