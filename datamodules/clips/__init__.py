"""From the face store to batches: sampling, selection, augmentation, forgeries and map targets."""
