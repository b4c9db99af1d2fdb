"""Fitting and evaluating from a config: the trainer, its ranks and the run folder."""
