"""Showing why: caricatures, evidence and the content of reports."""
