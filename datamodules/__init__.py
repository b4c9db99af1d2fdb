"""Video in, batches out."""
