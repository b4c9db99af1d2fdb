"""A researcher's own package, as small as one can be."""
