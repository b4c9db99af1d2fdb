"""From a checkpoint and a video to scores and a verdict."""
