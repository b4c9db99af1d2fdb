"""Searching settings, and ranking the trials."""
