"""The generated data set that checks the pipeline."""
