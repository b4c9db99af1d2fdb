"""The HTML report, rendered from plain data."""
